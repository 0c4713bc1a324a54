//! The [`Backend`] of the engine's own process.

use std::net::IpAddr;
use std::sync::Arc;

use super::backend::Backend;
use super::fanout::Fanout;
use super::health::Readiness;
use super::limits::AdmissionControl;
use super::player_session::PlayerSession;
use super::read_tracker::ReadTracker;
use super::state::App;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::ApiError;

impl Backend for App {
    type Session = PlayerSession;

    fn admission(&self) -> &Arc<AdmissionControl> {
        &self.admission
    }

    fn fanout(&self) -> &Arc<Fanout> {
        &self.fanout
    }

    fn read_tracker(&self) -> Option<Arc<ReadTracker>> {
        Some(self.read_tracker.clone())
    }

    fn get_readiness(&self) -> Readiness {
        App::get_readiness(self)
    }

    fn get_frame_origins(&self) -> Vec<String> {
        self.settings.list_frame_origins()
    }

    async fn open_session(
        self: Arc<Self>,
        socket: ReplyAddress,
        address: IpAddr,
    ) -> Result<PlayerSession, ApiError> {
        Ok(PlayerSession::new(self, socket, address))
    }
}
