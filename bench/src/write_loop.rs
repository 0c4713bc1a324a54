//! The lower bound for fan-out: one `write` to each socket, ten times a second, and nothing else.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use socket2::{Domain, Socket, Type};

fn encode_frame(text: &str) -> Vec<u8> {
    [&[0x81, text.len() as u8], text.as_bytes()].concat()
}

pub fn serve() -> Result<()> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())?;
    socket.listen(4096)?;
    let listener = TcpListener::from(socket);
    println!(r#"{{"url":"http://{}"}}"#, listener.local_addr()?);

    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || -> Result<()> {
        // The minimal handshake that the generator accepts.
        let startup_message =
            [&b"HTTP/1.1 101\r\n\r\n"[..], &encode_frame(r#"{"type":"hello"}"#)].concat();
        loop {
            let (mut stream, _) = listener.accept()?;
            stream.set_nodelay(true)?;
            if stream.read(&mut [0; 1024])? > 0 {
                stream.write_all(&startup_message)?;
                sender.send(stream)?;
            }
        }
    });

    let (started_at, mut streams) = (Instant::now(), Vec::new());
    for elapsed_ms in (100..).step_by(100) {
        std::thread::sleep(started_at + Duration::from_millis(elapsed_ms) - Instant::now());
        let tick =
            format!(r#"{{"type":"tick","round":1,"elapsedMs":{elapsed_ms},"multiplier":1.23}}"#);
        let tick = encode_frame(&tick);
        streams.extend(receiver.try_iter());
        streams.retain_mut(|stream| stream.write_all(&tick).is_ok());
    }
    Ok(())
}
