//! The engine's session for a socket on a gateway. It has a task only while a request is pending,
//! as during sign-in, so that a million sessions are cheap.

use std::net::IpAddr;
use std::sync::Arc;

use tokio::task::JoinSet;

use crate::api::limits::AddressPermit;
use crate::api::player_session::PlayerSession;
use crate::api::{App, SocketSession};
use crate::cluster::nats;
use crate::engine::input::ReplyAddress;
use crate::protocol::error::RequestError;
use crate::protocol::message::{ClientMessage, Response};

/// Above a gateway's limit on pending requests per socket.
const MAX_QUEUED_REQUESTS: usize = 2048;

/// A session that has handled its request, and the error response if there is one.
pub type TaskOutput = (ReplyAddress, PlayerSession, Option<Response>);
pub type SessionTasks = JoinSet<TaskOutput>;

pub struct RemoteSession {
    remote_id: ReplyAddress,
    /// `None` while a task owns it.
    session: Option<PlayerSession>,
    queued: Vec<ClientMessage>,
    is_closed: bool,
    pub permit: Option<AddressPermit>,
}

impl RemoteSession {
    pub fn new(
        app: Arc<App>,
        remote_id: ReplyAddress,
        address: IpAddr,
        permit: Option<AddressPermit>,
    ) -> Self {
        let session = Some(PlayerSession::new(app, remote_id, address));
        Self { remote_id, session, queued: Vec::new(), is_closed: false, permit }
    }

    /// Returns the error response if the request is rejected without waiting.
    pub fn handle_request(
        &mut self,
        message: ClientMessage,
        tasks: &mut SessionTasks,
    ) -> Option<Response> {
        let (remote_id, id) = (self.remote_id, message.get_id().cloned());
        let Some(mut session) = self.session.take() else {
            if self.queued.len() >= MAX_QUEUED_REQUESTS {
                return Some(Response::error(id, RequestError::RateLimited));
            }
            self.queued.push(message);
            return None;
        };
        let mut task = Box::pin(async move {
            let rejection = session.handle_message(message).await.err();
            (remote_id, session, rejection.map(|error| Response::error(id, error)))
        });
        let Some((_, session, rejection)) = nats::poll_once(&mut task) else {
            tasks.spawn(task);
            return None;
        };
        self.session = Some(session);
        rejection
    }

    /// Returns whether it can be dropped now. Otherwise it closes after the queued requests.
    pub fn close_session(&mut self) -> bool {
        self.is_closed = true;
        self.session.is_some()
    }

    /// Returns the queued requests, and whether the socket closed after them.
    pub fn resume_session(&mut self, session: PlayerSession) -> (Vec<ClientMessage>, bool) {
        self.session = Some(session);
        (std::mem::take(&mut self.queued), self.is_closed)
    }
}

impl Drop for RemoteSession {
    fn drop(&mut self) {
        self.session.iter_mut().for_each(PlayerSession::end_session);
    }
}
