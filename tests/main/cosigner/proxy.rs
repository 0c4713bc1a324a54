//! A proxy that makes a real co-signer look silent or dishonest.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use crash_server::fair::cosignature::CosignerKey;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::cosigner::TestCosigner;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Requests for a signature do not reach the co-signer.
    DropRequests,
    /// They reach it, and the responses are lost.
    DropResponses,
    /// It responds with another key's signature.
    WrongSignature,
    /// It reports another public key.
    WrongIdentity,
}

pub struct CosignerProxy {
    pub url: String,
    fault: Arc<Mutex<Fault>>,
    _runtime: tokio::runtime::Runtime,
}

impl CosignerProxy {
    pub fn start(cosigner: &TestCosigner, fault: Fault) -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let http = crash_server::https::client().tls_certs_only([]).no_proxy().build().unwrap();
        let (upstream, fault) = (cosigner.server.url.clone(), Arc::new(Mutex::new(fault)));
        let shared_fault = fault.clone();
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let request = http.request(method, format!("{upstream}{uri}")).headers(headers);
            forward_request(request.body(body), uri, *shared_fault.lock())
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, fault, _runtime: runtime }
    }

    pub fn set_fault(&self, fault: Fault) {
        *self.fault.lock() = fault;
    }
}

async fn forward_request(
    request: reqwest::RequestBuilder,
    uri: Uri,
    fault: Fault,
) -> (StatusCode, Bytes) {
    let other_key = CosignerKey::from_seed(&[9; 32]);
    let respond = |body: Value| (StatusCode::OK, body.to_string().into());
    let failure = (StatusCode::BAD_GATEWAY, Bytes::new());
    match (uri.path(), fault) {
        ("/api/releases", Fault::DropRequests) => failure,
        ("/api/releases", Fault::DropResponses) => (request.send().await, failure).1,
        ("/api/releases", Fault::WrongSignature) => {
            respond(json!({ "signature": other_key.sign_message("another game") }))
        }
        ("/api/identity", Fault::WrongIdentity) => {
            respond(json!({ "publicKey": other_key.public_key(), "logKey": "00".repeat(32) }))
        }
        _ => match request.send().await {
            Ok(response) => (response.status(), response.bytes().await.unwrap_or_default()),
            Err(_) => failure,
        },
    }
}
