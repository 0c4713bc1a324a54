//! The listening sockets of `serve` and `gateway`.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::Context;

use crate::api::listener;

pub fn parse_address(text: &str) -> anyhow::Result<SocketAddr> {
    text.to_socket_addrs()?.next().context("the name has no address")
}

/// Returns the listener and its URL.
pub fn bind_listener(address: SocketAddr) -> anyhow::Result<(tokio::net::TcpListener, String)> {
    let listener =
        listener::bind_listener(address).with_context(|| format!("cannot listen on {address}"))?;
    let url = format!("http://{}", listener.local_addr()?);
    Ok((listener, url))
}
