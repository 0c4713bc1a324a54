//! Fetches each committed drand round once it is due. No relay is trusted: the signature decides.

use std::time::Duration;

use serde::Deserialize;

use super::pipeline::Pipeline;
use super::read_pool::ReadPool;
use crate::clock;
use crate::domain::chain::{ChainId, SaltSource};
use crate::fair::beacon::{self, BeaconSignature};
use crate::fair::hash::Hash;
use crate::service::chains::SetSalt;
use crate::storage::tables::chains;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(2);
const RELAY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_RESPONSE_BYTES: usize = 4096;

#[derive(Deserialize)]
struct RelayResponse {
    signature: BeaconSignature,
}

pub struct BeaconFetcher {
    pub client: reqwest::Client,
    pub relays: Vec<String>,
    pub reads: ReadPool,
    pub pipeline: Pipeline,
}

impl BeaconFetcher {
    /// Runs until it is dropped.
    pub async fn fetch_salts(self) {
        loop {
            let chains =
                self.reads.read_without_barrier(|db| Ok(chains::list_unfinished_chains(db)?)).await;
            for chain in chains.unwrap_or_default().into_iter().filter(|chain| chain.salt.is_none())
            {
                if let SaltSource::Drand { round } = chain.commitment.salt_source
                    && clock::unix_ms() >= beacon::get_publication_time(round)
                    && !self.fetch_salt(chain.commitment.chain_id, round).await
                {
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns whether the salt is stored.
    async fn fetch_salt(&self, chain: ChainId, round: u64) -> bool {
        for relay in &self.relays {
            match self.fetch_beacon(relay, round).await {
                Ok((salt, signature)) => {
                    let command =
                        SetSalt { chain, salt: salt.to_string(), signature: Some(signature) };
                    let result = self.pipeline.execute_essential_command(command).await;
                    return result
                        .inspect(
                            |_| tracing::info!(%chain, round, %salt, "the beacon gave the salt"),
                        )
                        .is_ok();
                }
                Err(error) => tracing::warn!(relay, round, %error, "no beacon from this relay"),
            }
        }
        false
    }

    async fn fetch_beacon(
        &self,
        relay: &str,
        round: u64,
    ) -> Result<(Hash, BeaconSignature), Box<dyn std::error::Error + Send + Sync>> {
        let url = format!("{}/{}/public/{round}", relay.trim_end_matches('/'), beacon::CHAIN_HASH);
        let mut response =
            self.client.get(url).timeout(RELAY_TIMEOUT).send().await?.error_for_status()?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_RESPONSE_BYTES {
                return Err("the reply is too long for a beacon".into());
            }
        }
        let RelayResponse { signature } = serde_json::from_slice(&body)?;
        let randomness =
            tokio::task::spawn_blocking(move || beacon::verify_randomness(round, &signature))
                .await?;
        Ok((randomness.ok_or("the signature is not quicknet's for this round")?, signature))
    }
}
