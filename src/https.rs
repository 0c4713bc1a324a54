//! The HTTP client that every outgoing request starts from.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::Certificate;

/// False on a system without a CA bundle, such as a minimal container.
static HAS_SYSTEM_ROOTS: LazyLock<bool> = LazyLock::new(|| {
    let has_roots = !rustls_native_certs::load_native_certs().certs.is_empty();
    if !has_roots {
        tracing::warn!("the system has no CA certificates; HTTPS uses the built-in Mozilla roots");
    }
    has_roots
});

/// A client builder with TLS and timeouts. The caller may change either timeout.
pub fn client() -> reqwest::ClientBuilder {
    choose_tls_provider();
    let builder = reqwest::Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60));
    if *HAS_SYSTEM_ROOTS {
        return builder;
    }
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter();
    builder.tls_certs_only(roots.filter_map(|der| Certificate::from_der(der).ok()))
}

/// The system's CA certificates, or else the built-in ones.
pub fn load_root_certificates() -> Vec<rustls::pki_types::CertificateDer<'static>> {
    let roots = rustls_native_certs::load_native_certs().certs;
    if roots.is_empty() { webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec() } else { roots }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is light to build")]
pub fn create_tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn choose_tls_provider() {
    // Fails only if a provider is installed already, which is then used.
    let _ = create_tls_provider().install_default();
}
