//! HTTP keep-alive, and the close codes of a WebSocket.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use tokio_tungstenite::tungstenite::Message;

use crate::support::environment::TestEnvironment;
use crate::support::wait::TIMEOUT;

/// Returns whether the connection served the request.
fn request_health(stream: &mut TcpStream) -> bool {
    let _ = stream.write_all(b"GET /healthz HTTP/1.1\r\nhost: test\r\n\r\n");
    let (mut response, mut byte) = (Vec::new(), [0]);
    while !response.ends_with(b"\r\n\r\nok") && stream.read_exact(&mut byte).is_ok() {
        response.push(byte[0]);
    }
    response.starts_with(b"HTTP/1.1 200")
}

fn open_used_connection(url: &str) -> TcpStream {
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    assert!(request_health(&mut stream));
    stream
}

#[test]
fn an_idle_connection_outlives_the_head_timeout_unless_its_address_is_near_the_limit() {
    let envs = ["", "[server]\nmax_connections_per_ip = 4"].map(TestEnvironment::new);
    let [server, limited_server] = envs.each_ref().map(TestEnvironment::start_server);
    let mut idle =
        [&server.url, server.admin_url.as_ref().unwrap()].map(|it| open_used_connection(it));
    let mut crowded = [(); 4].map(|()| open_used_connection(&limited_server.url));
    std::thread::sleep(Duration::from_secs(1));

    let mut stalled = open_used_connection(&server.url);
    stalled.write_all(b"GET /healthz HT").unwrap();
    stalled.read_to_end(&mut Vec::new()).expect("a started head times out");
    assert_eq!(idle.each_mut().map(request_health), [true, true]);
    let open_count = crowded.each_mut().map(request_health).into_iter().filter(|&it| it).count();
    assert!(open_count <= 2, "{open_count} idle connections are open");
}

#[test]
fn a_protocol_error_closes_the_socket_with_1002() {
    let env = TestEnvironment::new("");
    let server = env.start_server();
    for (problem, frame) in [
        ("no mask", &[0x81, 0x02, b'{', b'}'][..]),
        ("a reserved bit", &[0xc1, 0x80, 0, 0, 0, 0]),
        ("an unknown opcode", &[0x83, 0x80, 0, 0, 0, 0]),
        ("a continuation of nothing", &[0x80, 0x80, 0, 0, 0, 0]),
        ("a fragmented ping", &[0x09, 0x80, 0, 0, 0, 0]),
    ] {
        let mut socket = server.connect_viewer().socket;
        socket.get_mut().write_all(frame).unwrap();
        let code = std::iter::from_fn(|| socket.read().ok()).find_map(|message| match message {
            Message::Close(frame) => frame.map(|frame| u16::from(frame.code)),
            _ => None,
        });
        assert_eq!(code, Some(1002), "{problem}");
    }
}
