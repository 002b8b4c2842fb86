//! The certificate of a listener that speaks TLS.

use std::io;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

/// A certificate chain and its key, both as PEM.
#[derive(Clone)]
pub struct TlsIdentity {
    pub certificate: String,
    pub key: String,
}

impl TlsIdentity {
    /// A new one for `127.0.0.1` and `localhost`. A client takes the certificate as its root.
    #[expect(clippy::expect_used, reason = "a test can't go on without its certificate")]
    pub fn self_signed() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "localhost".into()]);
        let made = made.expect("a new key");
        Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    pub(crate) fn acceptor(&self) -> io::Result<TlsAcceptor> {
        let chain: Result<_, _> =
            CertificateDer::pem_slice_iter(self.certificate.as_bytes()).collect();
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).map_err(io::Error::other)?;
        #[expect(deprecated, reason = "ring is the provider that the workspace already builds")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(chain.map_err(io::Error::other)?, key)
            .map_err(io::Error::other)?;
        Ok(Arc::new(config).into())
    }
}
