//! A server without `[cluster]`.

use tokio::sync::mpsc;

use super::game::{
    Game, GameEvent, ServeContext, ServeError, get_writer_options, load_operator_clients,
};
use crate::clock;
use crate::cluster::nats::BusError;
use crate::engine::input::Input;
use crate::service::writer::Writer;
use crate::storage::data_directory::DataDirectory;

/// The first message on `stop` finishes the round, and a second one interrupts it. Every response
/// is sent before the sockets close. `on_started` is called once the ports are served.
pub async fn run_single_node(
    context: ServeContext,
    directory: &DataDirectory,
    mut stop: mpsc::Receiver<()>,
    on_started: impl FnOnce(),
) -> Result<(), ServeError> {
    // Both come before the directory is opened, so that their errors change nothing.
    let conflicts = match &context.bus {
        Some(bus) => Some(bus.claim_game(None).await?),
        None => None,
    };
    let clients = load_operator_clients(&context.settings)?;
    let options = get_writer_options(&context.settings);
    let (writer, _) = Writer::open(directory, options, clock::unix_ms())?;
    let mut game = Game::start(&context, writer, clients, conflicts, None).await?;
    on_started();
    let mut stop_inputs = [Input::Stop, Input::StopNow].into_iter();
    let mut result = Ok(());
    loop {
        tokio::select! {
            Some(()) = stop.recv() => {
                tracing::info!("stopping after this round; a second signal interrupts it");
                game.request_stop(stop_inputs.next().unwrap_or(Input::StopNow));
            }
            event = game.wait_for_event() => match event? {
                GameEvent::Stopped => break,
                GameEvent::ClaimLost(_) => {
                    result = Err(BusError::EngineExists.into());
                    stop_inputs.by_ref().for_each(|input| game.request_stop(input));
                }
            },
        }
    }
    game.finish_work().await;
    drop(context);
    let _ = game.shut_down().await.await;
    result
}
