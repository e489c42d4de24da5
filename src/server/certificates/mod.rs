//! The serving certificate: from files, or self-made and shared between replicas.

mod authority;
mod shared;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use super::{Options, StartError};
use crate::live::{Api, unix_now};
use authority::{Bundle, Plan};

const FILE_POLL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CertificateError(String);

fn failed(error: impl std::fmt::Display) -> CertificateError {
    CertificateError(error.to_string())
}

/// Seconds since the epoch.
#[derive(Clone, Copy, Debug)]
pub struct Expiry {
    pub serving: i64,
    pub ca: Option<i64>,
}

/// The pair that new connections get.
#[derive(Debug, Default)]
pub struct Identity(RwLock<Option<(Arc<CertifiedKey>, Expiry)>>);

impl Identity {
    pub fn expiry(&self) -> Option<Expiry> {
        self.0.read().as_ref().map(|(_, expiry)| *expiry)
    }

    /// A pair that does not load leaves the last good one in place.
    fn set(&self, chain: &[u8], key: &[u8], ca_expiry: Option<i64>) -> Result<(), CertificateError> {
        let (pair, serving) = load_pair(chain, key)?;
        let mut current = self.0.write();
        if current.as_ref().is_none_or(|(old, _)| old.cert != pair.cert) {
            tracing::info!(expires_in_hours = (serving - unix_now()) / 3600, "serving a new certificate");
        }
        *current = Some((Arc::new(pair), Expiry { serving, ca: ca_expiry }));
        Ok(())
    }

    fn adopt(&self, bundle: &Bundle) -> Result<(), CertificateError> {
        self.set(bundle.cert.as_bytes(), bundle.key.as_bytes(), bundle.ca_expiry())
    }
}

#[allow(deprecated, reason = "kube and rcgen use ring, and rustls cannot choose between two providers")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Checks that the key belongs to the certificate, and returns them with its expiry.
fn load_pair(chain: &[u8], key: &[u8]) -> Result<(CertifiedKey, i64), CertificateError> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().map_err(failed)?;
    let first = certificates.first().ok_or_else(|| failed("no certificate in PEM form"))?;
    let expiry = x509_parser::parse_x509_certificate(first).map_err(failed)?.1.validity().not_after.timestamp();
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| failed("no private key in PEM form"))?;
    Ok((CertifiedKey::from_der(certificates, key, &provider()).map_err(failed)?, expiry))
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().as_ref().map(|(pair, _)| Arc::clone(pair))
    }
}

/// Starts the task that keeps the certificate current. `home` is the API server and our namespace.
pub fn start(options: &Options, home: Option<(&Api, &str)>) -> Result<Arc<Identity>, StartError> {
    let identity = Arc::new(Identity::default());
    let service = home.map(|(_, namespace)| format!("{}.{namespace}.svc", options.name));
    let plan = Plan::new(service, options.ca_lifetime, options.cert_lifetime);
    match (options.tls_cert.clone().zip(options.tls_key.clone()), options.tls_secret.clone().zip(home)) {
        (Some(files), _) => {
            load_files(&identity, &files).map_err(StartError::at("cannot load --tls-cert and --tls-key"))?;
            tokio::spawn(follow_files(Arc::clone(&identity), files));
        }
        (None, Some((secret, (api, namespace)))) => {
            let keeper = shared::Keeper {
                api: api.clone(),
                namespace: namespace.into(),
                secret,
                configuration: options.name.clone(),
                plan,
            };
            tokio::spawn(keeper.run(Arc::clone(&identity)));
        }
        (None, None) => {
            let bundle = plan.first(unix_now()).and_then(|bundle| identity.adopt(&bundle).map(|()| bundle));
            tokio::spawn(renew_alone(
                Arc::clone(&identity),
                plan,
                bundle.map_err(StartError::at("cannot make a certificate"))?,
            ));
        }
    }
    Ok(identity)
}

fn load_files(identity: &Identity, (cert, key): &(PathBuf, PathBuf)) -> Result<(), CertificateError> {
    let read = |path: &Path| std::fs::read(path).map_err(|error| failed(format!("{}: {error}", path.display())));
    identity.set(&read(cert)?, &read(key)?, None)
}

/// A Secret volume changes by the swap of a link, which only reading the files again is sure to see.
async fn follow_files(identity: Arc<Identity>, files: (PathBuf, PathBuf)) {
    let mut was_good = true;
    loop {
        tokio::time::sleep(FILE_POLL).await;
        let outcome = load_files(&identity, &files);
        if let (Err(error), true) = (&outcome, was_good) {
            tracing::warn!(error = error.to_string(), "keeping the last good certificate");
        }
        was_good = outcome.is_ok();
    }
}

async fn renew_alone(identity: Arc<Identity>, plan: Plan, mut bundle: Bundle) {
    loop {
        tokio::time::sleep(plan.poll()).await;
        match plan.next(&bundle, unix_now(), true).and_then(|next| identity.adopt(&next).map(|()| next)) {
            Ok(next) => bundle = next,
            Err(error) => tracing::warn!(error = error.to_string(), "cannot renew the certificate"),
        }
    }
}

pub fn acceptor(identity: &Arc<Identity>, client_ca: Option<&Path>) -> Result<TlsAcceptor, StartError> {
    let provider = Arc::new(provider());
    let clients = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let (mut roots, what) = (RootCertStore::empty(), format!("cannot load --client-ca {}", path.display()));
            let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            roots.add_parsable_certificates(certificates.map_err(StartError::at(&what))?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider))
                .build()
                .map_err(StartError::at(&what))?
        }
    };
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(StartError::at("cannot set up TLS"))?;
    let mut config = builder.with_client_cert_verifier(clients).with_cert_resolver(Arc::<Identity>::clone(identity));
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}
