//! A TCP proxy on loopback that closes connections, and delays or drops messages.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Returns the next frame, and whether it is a message.
type FrameReader = fn(&mut BufReader<TcpStream>) -> Option<(Vec<u8>, bool)>;

/// How a protocol's bytes divide into messages.
#[derive(Clone, Copy)]
pub enum Framing {
    /// Each message can be dropped alone.
    Messages(FrameReader),
    /// A message is the result of one read. TCP has no gaps, so all that follows a dropped one on
    /// that connection, in that direction, is dropped too.
    Stream,
}

pub struct ProxyTarget {
    pub address: String,
    pub framing: Framing,
    /// Builds the URL that a client uses from the proxy's address.
    pub build_url: fn(&str) -> String,
}

type Filter = Box<dyn FnMut(&str) -> bool + Send>;

#[derive(Default)]
struct Faults {
    is_disconnected: bool,
    delay: Duration,
    streams: Vec<TcpStream>,
    should_drop: Option<Filter>,
    dropped_count: usize,
    message_log: Vec<String>,
}

/// A proxy between one node and one server.
pub struct FaultProxy {
    pub address: String,
    pub url: String,
    faults: Arc<Mutex<Faults>>,
}

impl FaultProxy {
    pub fn start(target: impl Into<ProxyTarget>) -> Self {
        let ProxyTarget { address: target, framing, build_url } = target.into();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let faults = Arc::<Mutex<Faults>>::default();
        let shared = Arc::downgrade(&faults);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(faults) = shared.upgrade() else { return };
                let mut state = faults.lock().unwrap();
                if state.is_disconnected {
                    continue;
                }
                let Ok(upstream) = TcpStream::connect(&target) else { continue };
                state.streams.retain(|stream| stream.peer_addr().is_ok());
                for (from, to) in [(&client, &upstream), (&upstream, &client)] {
                    to.set_nodelay(true).unwrap();
                    state.streams.push(to.try_clone().unwrap());
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let faults = faults.clone();
                    std::thread::spawn(move || {
                        forward_frames(BufReader::new(from), &to, framing, &faults);
                        to.shutdown(Shutdown::Both)
                    });
                }
            }
        });
        Self { url: build_url(&address), address, faults }
    }

    /// Closes every connection, and each new one until [`Self::clear_faults`].
    pub fn disconnect(&self) {
        let mut faults = self.faults.lock().unwrap();
        faults.is_disconnected = true;
        faults.streams.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    /// From now on, waits for `delay` before it forwards each message, in either direction.
    pub fn delay_messages(&self, delay: Duration) {
        self.faults.lock().unwrap().delay = delay;
    }

    /// From now on, drops the messages that `should_drop` selects, in either direction.
    pub fn drop_messages(&self, should_drop: impl FnMut(&str) -> bool + Send + 'static) {
        self.faults.lock().unwrap().should_drop = Some(Box::new(should_drop));
    }

    pub fn clear_faults(&self) {
        let mut faults = self.faults.lock().unwrap();
        (faults.is_disconnected, faults.delay, faults.should_drop) = (false, Duration::ZERO, None);
    }

    /// How many messages the filters have selected so far.
    pub fn get_dropped_count(&self) -> usize {
        self.faults.lock().unwrap().dropped_count
    }

    /// Every message so far, dropped ones included. [`Framing::Stream`] logs none.
    pub fn get_message_log(&self) -> Vec<String> {
        self.faults.lock().unwrap().message_log.clone()
    }
}

fn read_chunk(from: &mut BufReader<TcpStream>) -> Option<(Vec<u8>, bool)> {
    let chunk = from.fill_buf().ok().filter(|chunk| !chunk.is_empty())?.to_vec();
    from.consume(chunk.len());
    Some((chunk, true))
}

fn forward_frames(
    mut from: BufReader<TcpStream>,
    mut to: &TcpStream,
    framing: Framing,
    faults: &Mutex<Faults>,
) -> Option<()> {
    loop {
        let (frame, is_message) = match framing {
            Framing::Messages(read_frame) => read_frame(&mut from)?,
            Framing::Stream => read_chunk(&mut from)?,
        };
        if is_message {
            let (text, mut state) = (String::from_utf8_lossy(&frame), faults.lock().unwrap());
            let is_dropped = state.should_drop.as_mut().is_some_and(|filter| filter(&text));
            state.dropped_count += usize::from(is_dropped);
            if matches!(framing, Framing::Messages(_)) {
                state.message_log.push(text.into());
            }
            let delay = state.delay;
            drop(state);
            match (is_dropped, framing) {
                (false, _) => std::thread::sleep(delay),
                (true, Framing::Messages(_)) => continue,
                (true, Framing::Stream) => {
                    return std::io::copy(&mut from, &mut std::io::sink()).ok().map(drop);
                }
            }
        }
        to.write_all(&frame).ok()?;
    }
}
