//! Making and rotating a CA and a serving certificate. No I/O, and the time is an argument.
//!
//! Each is renewed with a third of its life left. A new CA is first only added to the bundle. It signs
//! the serving certificate once the API server trusts it, and the old one goes when it has expired.

use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::parse_x509_pem;

use super::{CertificateError, failed, load_pair};

/// For an API server whose clock is behind ours.
const BACKDATE_SECONDS: i64 = 3600;
const SHORTEST_LIFE_SECONDS: i64 = 6;
const PEM_END: &str = "-----END CERTIFICATE-----\n";

/// All in PEM form.
#[derive(Clone, PartialEq)]
pub struct Bundle {
    /// Newest first.
    pub cas: String,
    /// The key of the newest.
    pub ca_key: String,
    pub cert: String,
    pub key: String,
}

struct Facts {
    expiry: i64,
    subject: Vec<u8>,
    issuer: Vec<u8>,
    hosts: Vec<String>,
}

/// Of the first certificate in the text.
fn facts(pem: &str) -> Option<Facts> {
    let (_, pem) = parse_x509_pem(pem.as_bytes()).ok()?;
    let certificate = pem.parse_x509().ok()?;
    let names =
        certificate.subject_alternative_name().ok().flatten().into_iter().flat_map(|names| &names.value.general_names);
    Some(Facts {
        expiry: certificate.validity().not_after.timestamp(),
        subject: certificate.subject().as_raw().to_vec(),
        issuer: certificate.issuer().as_raw().to_vec(),
        hosts: names
            .filter_map(|name| if let GeneralName::DNSName(host) = name { Some((*host).to_owned()) } else { None })
            .collect(),
    })
}

impl Bundle {
    pub fn ca_expiry(&self) -> Option<i64> {
        Some(facts(&self.cas)?.expiry)
    }

    pub fn is_usable(&self) -> bool {
        [(&self.cas, &self.ca_key), (&self.cert, &self.key)]
            .iter()
            .all(|(chain, key)| load_pair(chain.as_bytes(), key.as_bytes()).is_ok())
    }
}

pub struct Plan {
    service: Option<String>,
    ca_life: i64,
    cert_life: i64,
}

impl Plan {
    pub fn new(service: Option<String>, ca_life: Duration, cert_life: Duration) -> Self {
        let ca_life = (ca_life.as_secs() as i64).max(SHORTEST_LIFE_SECONDS);
        Self { service, ca_life, cert_life: (cert_life.as_secs() as i64).clamp(SHORTEST_LIFE_SECONDS, ca_life) }
    }

    pub fn poll(&self) -> Duration {
        (Duration::from_secs(self.cert_life as u64) / 30).min(Duration::from_secs(5))
    }

    pub fn first(&self, now: i64) -> Result<Bundle, CertificateError> {
        let (cas, ca_key) = self.make_ca(now)?;
        self.with_new_cert(Bundle { cas, ca_key, cert: String::new(), key: String::new() }, now)
    }

    /// The bundle after the step that is due, if one is. `is_trusted`: the API server has its CAs.
    pub fn next(&self, bundle: &Bundle, now: i64, is_trusted: bool) -> Result<Bundle, CertificateError> {
        let Some((ca, cert)) = facts(&bundle.cas).zip(facts(&bundle.cert)).filter(|(ca, _)| ca.expiry > now) else {
            return self.first(now);
        };
        let is_valid = |pem: &&str| facts(pem).is_some_and(|ca| ca.expiry >= now);
        let cas: String = bundle.cas.split_inclusive(PEM_END).filter(is_valid).collect();
        if ca.expiry - now < self.ca_life / 3 {
            let (newest, ca_key) = self.make_ca(now)?;
            return Ok(Bundle { cas: newest + &cas, ca_key, ..bundle.clone() });
        }
        let (bundle, left) = (Bundle { cas, ..bundle.clone() }, cert.expiry - now);
        let is_misnamed = self.service.as_ref().is_some_and(|service| !cert.hosts.contains(service));
        let is_due = if cert.issuer == ca.subject {
            left < self.cert_life / 3
        } else {
            // Other API servers may be a little behind the one that we ask.
            let has_settled = self.ca_life - (ca.expiry - now) >= (self.cert_life / 12).clamp(1, 60);
            (is_trusted && has_settled) || left < self.cert_life / 12
        };
        if is_due || is_misnamed { self.with_new_cert(bundle, now) } else { Ok(bundle) }
    }

    fn make_ca(&self, now: i64) -> Result<(String, String), CertificateError> {
        let (key, mut params) = (
            KeyPair::generate().map_err(failed)?,
            params(Vec::new(), &format!("Plimsoll CA {now}"), now, now + self.ca_life)?,
        );
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok((params.self_signed(&key).map_err(failed)?.pem(), key.serialize_pem()))
    }

    fn with_new_cert(&self, bundle: Bundle, now: i64) -> Result<Bundle, CertificateError> {
        let issuer = KeyPair::from_pem(&bundle.ca_key)
            .and_then(|key| Issuer::from_ca_cert_pem(&bundle.cas, key))
            .map_err(failed)?;
        let hosts = self.service.iter().cloned().chain(["localhost".into(), "127.0.0.1".into()]).collect();
        let until = bundle.ca_expiry().unwrap_or(now).min(now + self.cert_life);
        let (key, mut params) = (KeyPair::generate().map_err(failed)?, params(hosts, "Plimsoll", now, until)?);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(Bundle { cert: params.signed_by(&key, &issuer).map_err(failed)?.pem(), key: key.serialize_pem(), ..bundle })
    }
}

fn params(hosts: Vec<String>, name: &str, now: i64, until: i64) -> Result<CertificateParams, CertificateError> {
    let mut params = CertificateParams::new(hosts).map_err(failed)?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = OffsetDateTime::from_unix_timestamp(now - BACKDATE_SECONDS).map_err(failed)?;
    params.not_after = OffsetDateTime::from_unix_timestamp(until).map_err(failed)?;
    Ok(params)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;

    fn plan(service: &str) -> Plan {
        Plan::new(Some(service.into()), Duration::from_secs(300 * DAY as u64), Duration::from_secs(90 * DAY as u64))
    }

    fn is_vouched_for(cert: &str, cas: &str, now: i64) -> bool {
        let cert = facts(cert).unwrap();
        cert.expiry > now
            && cas.split_inclusive(PEM_END).filter_map(facts).any(|ca| ca.subject == cert.issuer && ca.expiry > now)
    }

    #[test]
    fn a_replica_and_the_api_server_may_each_be_a_step_behind() {
        let (plan, start) = (plan("plimsoll.system.svc"), 1_800_000_000);
        let (mut bundle, mut cas) = (plan.first(start).unwrap(), std::collections::BTreeSet::new());
        for now in (1..900).map(|day| start + day * DAY) {
            let next = plan.next(&bundle, now, true).unwrap();
            assert!(is_vouched_for(&next.cert, &bundle.cas, now) && is_vouched_for(&bundle.cert, &next.cas, now));
            assert!(next.is_usable() && next.cas.matches(PEM_END).count() <= 2);
            cas.insert(next.ca_key.clone());
            bundle = next;
        }
        assert_eq!(cas.len(), 5);
    }

    #[test]
    fn a_new_ca_signs_nothing_until_it_is_trusted() {
        let (plan, start) = (plan("plimsoll.system.svc"), 1_800_000_000);
        let bundle = plan.next(&plan.first(start).unwrap(), start + 199 * DAY, true).unwrap();
        let rotated = plan.next(&bundle, start + 201 * DAY, true).unwrap();
        assert!(rotated.ca_key != bundle.ca_key);
        assert!(plan.next(&rotated, start + 202 * DAY, false).unwrap().cert == bundle.cert);
        assert!(plan.next(&rotated, start + 202 * DAY, true).unwrap().cert != bundle.cert);
    }

    #[test]
    fn a_renamed_service_gets_a_new_certificate_from_the_same_ca() {
        let bundle = plan("old.system.svc").first(1_800_000_000).unwrap();
        let renamed = plan("new.system.svc").next(&bundle, 1_800_000_001, true).unwrap();
        assert!(
            facts(&renamed.cert).unwrap().hosts.contains(&"new.system.svc".to_owned()) && renamed.cas == bundle.cas
        );
    }
}
