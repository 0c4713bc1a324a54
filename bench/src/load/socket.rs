//! A minimal WebSocket client. It keeps no buffer while idle, so a message costs little more
//! than its system call.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use socket2::{Domain, Type};

const TEXT: u8 = 0x81;
const PING: u8 = 0x89;
const PONG: u8 = 0x8a;
const MASK: [u8; 4] = [0x37, 0xfa, 0x21, 0x3d];

pub struct Socket {
    stream: TcpStream,
    is_upgraded: bool,
    unread: Vec<u8>,
    unsent: Vec<u8>,
}

impl Socket {
    pub fn open(server: SocketAddr, path: &str, registry: &Registry, index: usize) -> Result<Self> {
        let socket = socket2::Socket::new(Domain::IPV4, Type::STREAM.nonblocking(), None)?;
        socket.set_tcp_nodelay(true)?;
        // A zero linger frees ports at once, and many source addresses keep port allocation fast.
        socket.set_linger(Some(Duration::ZERO))?;
        let source = Ipv4Addr::new(127, 0, 1, 1 + (index % 64) as u8);
        socket.bind(&SocketAddr::from((source, 0)).into())?;
        // A failure to connect shows in the first write or read.
        let _ = socket.connect(&server.into());
        let mut stream = TcpStream::from_std(socket.into());
        registry.register(&mut stream, Token(index), Interest::READABLE | Interest::WRITABLE)?;
        let request = format!(
            "GET {path} HTTP/1.1\r\nHost: {server}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: Y3Jhc2gtYmVuY2gtbG9hZA==\r\n\r\n"
        );
        let mut socket =
            Self { stream, is_upgraded: false, unread: Vec::new(), unsent: request.into_bytes() };
        socket.flush()?;
        Ok(socket)
    }

    pub fn send(&mut self, text: &str) -> Result<()> {
        self.queue_frame(TEXT, text.as_bytes());
        self.flush()
    }

    fn queue_frame(&mut self, kind: u8, payload: &[u8]) {
        match payload.len() {
            length @ ..126 => self.unsent.extend([kind, 0x80 | length as u8]),
            length => self.unsent.extend([kind, 0x80 | 126, (length >> 8) as u8, length as u8]),
        }
        self.unsent.extend(MASK);
        self.unsent.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, key)| byte ^ key));
    }

    pub fn flush(&mut self) -> Result<()> {
        while !self.unsent.is_empty() {
            match self.stream.write(&self.unsent) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Passes each received text frame to `on_text`, and queues a pong for each ping.
    pub fn receive(
        &mut self,
        read_buffer: &mut [u8],
        mut on_text: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        loop {
            let buffered_length = self.unread.len();
            ensure!(
                buffered_length < read_buffer.len(),
                "a frame is larger than {buffered_length} bytes"
            );
            read_buffer[..buffered_length].copy_from_slice(&self.unread);
            let filled = match self.stream.read(&mut read_buffer[buffered_length..]) {
                Ok(0) => bail!("the server closed the connection"),
                Ok(read) => buffered_length + read,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error.into()),
            };
            let mut rest = self.skip_handshake(&read_buffer[..filled])?;
            while let Some((kind, payload, after)) = parse_frame(rest).filter(|_| self.is_upgraded)
            {
                match kind {
                    TEXT => on_text(payload)?,
                    PING => self.queue_frame(PONG, payload),
                    _ => bail!("the server sent frame {kind:#x} with {payload:?}"),
                }
                rest = after;
            }
            self.unread = rest.to_vec();
            // A short read has emptied the socket, so the read that would return WouldBlock is skipped.
            if filled < read_buffer.len() {
                return Ok(());
            }
        }
    }

    fn skip_handshake<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8]> {
        if self.is_upgraded {
            return Ok(bytes);
        }
        let Some(end) = memchr::memmem::find(bytes, b"\r\n\r\n") else { return Ok(bytes) };
        ensure!(
            bytes.starts_with(b"HTTP/1.1 101"),
            "the upgrade failed: {}",
            String::from_utf8_lossy(bytes)
        );
        self.is_upgraded = true;
        Ok(&bytes[end + 4..])
    }
}

/// The first frame's kind and payload, and the remaining bytes. `None` if it is incomplete.
fn parse_frame(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let (length, rest) = match bytes.get(1..)? {
        [126, rest @ ..] => {
            rest.split_first_chunk().map(|(size, rest)| (u16::from_be_bytes(*size).into(), rest))?
        }
        [127, rest @ ..] => rest
            .split_first_chunk()
            .map(|(size, rest)| (u64::from_be_bytes(*size) as usize, rest))?,
        [length, rest @ ..] => (usize::from(*length), rest),
        [] => return None,
    };
    let (payload, after) = rest.split_at_checked(length)?;
    Some((bytes[0], payload, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_is_parsed_only_when_complete() {
        let bytes = [&[TEXT, 126, 1, 0][..], &[b'x'; 256], &[PING]].concat();
        assert!((0..260).all(|length| parse_frame(&bytes[..length]).is_none()));
        assert_eq!(parse_frame(&bytes), Some((TEXT, &[b'x'; 256][..], &[PING][..])));
    }
}
