//! The flags of `plimsoll serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Where /mutate and /validate are served, over TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443", value_parser = address)]
    pub listen: SocketAddr,
    /// Where /healthz, /readyz and /metrics are served, over HTTP
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    pub admin_listen: SocketAddr,
    /// How long to keep serving after SIGTERM, while endpoints move
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub shutdown_delay: Duration,

    /// Serve this certificate chain, and reload it when it changes
    #[arg(
        long,
        value_name = "FILE",
        requires = "tls_key",
        conflicts_with = "tls_secret",
        help_heading = "Certificates"
    )]
    pub tls_cert: Option<PathBuf>,
    /// The key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Certificates")]
    pub tls_key: Option<PathBuf>,
    /// Share a self-made certificate through this Secret, and keep caBundle in the webhook configurations
    #[arg(long, value_name = "NAME", conflicts_with = "cluster", help_heading = "Certificates")]
    pub tls_secret: Option<String>,
    /// The name of the Service and of both webhook configurations
    #[arg(long, value_name = "NAME", default_value = "plimsoll", help_heading = "Certificates")]
    pub name: String,
    /// The lifetime of a self-made CA
    #[arg(long, value_name = "DURATION", default_value = "1825d", value_parser = duration, help_heading = "Certificates")]
    pub ca_lifetime: Duration,
    /// The lifetime of a self-made serving certificate
    #[arg(long, value_name = "DURATION", default_value = "90d", value_parser = duration, help_heading = "Certificates")]
    pub cert_lifetime: Duration,
    /// Accept only clients with a certificate from this CA
    #[arg(long, value_name = "FILE", help_heading = "Certificates")]
    pub client_ca: Option<PathBuf>,

    /// Audit running databases while this replica holds the Lease of this name
    #[arg(long, value_name = "NAME", conflicts_with = "cluster", help_heading = "Audit")]
    pub audit_lease: Option<String>,
    /// The time between audits
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration, help_heading = "Audit")]
    pub audit_interval: Duration,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)];
    let seconds = units
        .into_iter()
        .find_map(|(suffix, seconds)| u64::from(text.strip_suffix(suffix)?.parse::<u16>().ok()?).checked_mul(seconds));
    seconds.map(Duration::from_secs).ok_or("expected a number up to 65535 and a unit, such as 30s, 5m, 12h or 90d")
}

/// Also takes an IPv4 address in brackets, so that `[$(POD_IP)]:10250` serves both families.
fn address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    text.parse().or_else(|_| text.replace(['[', ']'], "").parse())
}
