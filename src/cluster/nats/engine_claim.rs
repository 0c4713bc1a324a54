//! Enforces one engine per game. A second engine fails to start, or stops when the two receive each
//! other's claims. In a cluster, the leader with the lower epoch stops.

use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::bus::{Bus, BusError, Topic, heartbeat_timer, random_id};
use super::wire;
use crate::clock;
use crate::fair::hash::Hash;

const PROBE_TIMEOUT: Duration = Duration::from_secs(1);

/// Both engines compare the same two claims, so they agree on the older despite clock skew.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
struct Claim {
    since: u64,
    run: u64,
}

/// A cluster's store id, and its leader's epoch.
pub type Leadership = (Hash, u64);

#[derive(Serialize, Deserialize)]
struct ClaimMessage {
    #[serde(flatten)]
    claim: Claim,
    leadership: Option<Leadership>,
}

pub enum ClaimConflict {
    OlderEngine,
    NewerLeader,
}

impl Bus {
    /// Fails if the game has an engine. If an older engine that was suspended or partitioned
    /// reappears, the returned receiver gets a message. Dropping it ends the claim.
    pub async fn claim_game(
        &self,
        leadership: Option<Leadership>,
    ) -> Result<mpsc::Receiver<ClaimConflict>, BusError> {
        let subject = self.build_subject("engine");
        let probe = self.client.request(subject.clone(), Bytes::new());
        // A leader's predecessor may be frozen, or may not know yet that it has been replaced.
        if leadership.is_none()
            && let Ok(Ok(_)) = tokio::time::timeout(PROBE_TIMEOUT, probe).await
        {
            return Err(BusError::EngineExists);
        }
        let (mut messages, bus) = (self.subscribe_to(subject.clone()).await?, self.clone());
        self.check_engine_permissions().await?;
        let own_claim = Claim { since: clock::unix_ms(), run: random_id() };
        let (conflict_sender, conflicts) = mpsc::channel(1);
        tokio::spawn(async move {
            let (mut heartbeats, mut last_other_run) = (heartbeat_timer(), None);
            loop {
                tokio::select! {
                    () = conflict_sender.closed() => return,
                    _ = heartbeats.tick() => {}
                    Some(message) = messages.next() => {
                        message.reply.inspect(|reply_subject| bus.publish_payload(reply_subject, Bytes::new()));
                        let Some((other, _)) = wire::decode_payload::<ClaimMessage>(&message.payload) else { continue };
                        let other_claim = other.claim;
                        if other_claim == own_claim || last_other_run.replace(other_claim.run) == Some(other_claim.run) {
                            continue;
                        }
                        if let Some((own, other)) = leadership.zip(other.leadership) && own.0 == other.0 {
                            if own.1 < other.1 {
                                let _ = conflict_sender.try_send(ClaimConflict::NewerLeader);
                            }
                        } else if other_claim < own_claim {
                            tracing::error!("an older engine serves this game on NATS; this one stops");
                            let _ = conflict_sender.try_send(ClaimConflict::OlderEngine);
                        } else {
                            tracing::error!("a younger engine has served this game on NATS; reconcile its ledger");
                            continue;
                        }
                    }
                }
                bus.publish_payload(
                    &subject,
                    wire::encode_payload(&ClaimMessage { claim: own_claim, leadership }, &[]),
                );
            }
        });
        Ok(conflicts)
    }

    /// Without its permissions an engine would neither see another engine nor be seen by it.
    async fn check_engine_permissions(&self) -> Result<(), BusError> {
        let _links = self.subscribe_to_gateways(Topic::Link).await?;
        let _requests = self.subscribe_to_gateways(Topic::Http).await?;
        let echo_subject = self.new_echo_subject();
        let mut echoes = self.subscribe_to(echo_subject.clone()).await?;
        // Gateways ignore an empty message. The echo arrives after any error for the earlier ones.
        for subject in [self.feed_subject(), echo_subject] {
            self.publish_payload(&subject, Bytes::new());
        }
        let _ = tokio::time::timeout(PROBE_TIMEOUT, echoes.next()).await;
        self.check_permissions().await
    }
}
