//! A wallet may close an idle connection just as a call is sent on it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::support::environment::TestEnvironment;
use crate::support::platform::create_launch_token;

/// Serves one call, and closes the connection when the next one starts to arrive.
fn serve_one_call(stream: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut body_length = 0;
    for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(length) = line.strip_prefix("content-length: ") {
            body_length = length.parse().unwrap();
        }
    }
    reader.read_exact(&mut vec![0; body_length])?;
    let response = "HTTP/1.1 200 OK\r\ncontent-length: 16\r\n\r\n{\"balance\":5000}";
    reader.get_mut().write_all(response.as_bytes())?;
    reader.fill_buf().map(drop)
}

#[test]
fn a_debit_succeeds_when_the_wallet_closes_its_idle_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!(
        "[round]\nbetting_ms = 600000\n\
         [wallet]\nurl = 'http://{}'\nsecret_file = 'token.key'\ntimeout_ms = 20000",
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(|| serve_one_call(stream));
        }
    });
    let env = TestEnvironment::with_real_money(&settings, &[]);
    let server = env.start_server();
    for name in ["ann", "bob", "cleo"] {
        let mut player = server.sign_in(&create_launch_token(name));
        player.place_bet(1, 0, 100, None);
        player.place_bet(1, 1, 100, None);
    }
}
