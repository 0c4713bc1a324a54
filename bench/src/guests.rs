//! Creates guest accounts through the public API, which works with any release of the server.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::deployment::Deployment;
use crate::environment::{Environment, PreparedGuests};
use crate::load::Credentials;
use crate::process::Server;

pub fn create_guests(env: &Environment, server: &Server, count: usize) -> Result<Vec<Credentials>> {
    const THREAD_COUNT: usize = 32;
    let create_guest = |_| {
        let response = env.http.post(server.build_url("/api/guests")).send()?.error_for_status()?;
        let guest: Value = response.json()?;
        let token = guest["token"].as_str().context("a guest has no token")?;
        Ok(Credentials { token: Some(token.into()), balance: guest["balance"].as_u64() })
    };
    std::thread::scope(|scope| {
        let build_task = |first| {
            move || (first..count).step_by(THREAD_COUNT).map(create_guest).collect::<Vec<_>>()
        };
        let threads: Vec<_> =
            (0..THREAD_COUNT).map(|first| scope.spawn(build_task(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("the thread panicked")).collect()
    })
}

/// A data directory in which the server of `env` has created `count` guests.
pub fn prepare_guests(env: &Environment, count: usize) -> Result<PreparedGuests> {
    let deployment = Deployment::new(env, "betting_ms = 120000")?;
    let guests = create_guests(env, &deployment.start_server()?, count)?;
    let directory = env.create_temp_directory()?;
    std::fs::rename(deployment.data_directory(), directory.path())?;
    let tokens = guests.into_iter().filter_map(|guest| guest.token).collect();
    Ok(PreparedGuests { directory, tokens })
}
