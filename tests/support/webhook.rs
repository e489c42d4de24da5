//! `plimsoll serve` as a process.

use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::client::Client;
use super::objects::{Edit, claim, class, documents, statefulset};
use super::plane::{Plane, collection};
use super::process::{Process, free_port};
use super::{plimsoll, until};

pub struct Webhook {
    pub process: Process,
    pub port: u16,
    pub admin_port: u16,
    /// The certificate that it was given, which is its own CA.
    pub ca: String,
    pub folder: TempDir,
}

impl Webhook {
    /// With a certificate in files. Returns once it is ready.
    pub fn start(arguments: &[&str]) -> Self {
        let mut webhook = Self::launch(arguments);
        webhook.wait_until_ready();
        webhook
    }

    /// The same, without waiting.
    pub fn launch(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ca = write_certificate(&folder);
        Self { ca, ..Self::spawn(folder, &[&["serve", "--tls-cert=tls.crt", "--tls-key=tls.key"], arguments].concat()) }
    }

    pub fn spawn(folder: TempDir, arguments: &[&str]) -> Self {
        let (port, admin_port) = (free_port(), free_port());
        let mut command = Command::new(plimsoll());
        command
            .current_dir(&folder)
            .args(arguments)
            .args([format!("--listen=127.0.0.1:{port}"), format!("--admin-listen=127.0.0.1:{admin_port}")]);
        Self {
            process: Process::start(&mut command, &folder.path().join("plimsoll.log")),
            port,
            admin_port,
            ca: String::new(),
            folder,
        }
    }

    pub fn wait_until_ready(&mut self) {
        until("plimsoll", || {
            self.process.assert_running();
            self.admin("/readyz").0 == 200
        });
    }

    pub fn admin(&self, path: &str) -> (u16, String) {
        Client::plain(self.admin_port).and_then(|mut client| client.request("GET", path, "", "")).unwrap_or_default()
    }

    /// The sum of the samples whose name and labels hold all of `parts`.
    pub fn metric(&self, parts: &[&str]) -> f64 {
        let text = self.admin("/metrics").1;
        let samples =
            text.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn connect(&self) -> Client {
        Client::tls(self.port, &self.ca, None).unwrap()
    }

    /// Starts one on a control plane, and registers it.
    pub fn on(plane: &Plane) -> Self {
        let webhook = Self::start(&["--kubeconfig", &plane.kubeconfig()]);
        webhook.register(plane);
        webhook
    }

    /// The shipped configurations, by URL, which the API server calls over HTTP/2, and with failures shown.
    pub fn register(&self, plane: &Plane) {
        let ca = base64::engine::general_purpose::STANDARD.encode(&self.ca);
        for mut configuration in configurations() {
            for webhook in configuration["webhooks"].as_array_mut().unwrap() {
                let url = format!(
                    "https://127.0.0.1:{}{}",
                    self.port,
                    webhook["clientConfig"]["service"]["path"].as_str().unwrap()
                );
                (webhook["clientConfig"], webhook["failurePolicy"]) =
                    (json!({"url": url, "caBundle": ca}), "Fail".into());
                webhook["timeoutSeconds"] = 10.into();
            }
            plane.create(&configuration);
        }
        wait_until_called(plane);
    }
}

pub fn configurations() -> Vec<Value> {
    let read = |name| documents(&super::read(&format!("manifests/{name}-webhook.yaml")));
    ["mutating", "validating"].into_iter().flat_map(read).collect()
}

pub fn dry_run(plane: &Plane, object: &Value) -> (u16, Value) {
    plane.call("POST", &format!("{}?dryRun=All", collection(object)), Some(object))
}

/// Something that is denied on any cluster.
pub fn always_denied() -> Value {
    claim("probe", "any", "5")
}

pub fn always_admitted() -> Value {
    class("probe", "example.com/unknown")
}

pub fn wait_until_called(plane: &Plane) {
    let patched = statefulset("probe", 1).database();
    until("both webhooks to be called", || {
        dry_run(plane, &always_denied()).0 == 403 && dry_run(plane, &patched).1.to_string().contains("podAntiAffinity")
    });
}

/// Writes `tls.crt` and `tls.key`, and returns the first.
pub fn write_certificate(folder: &TempDir) -> String {
    let pair = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    std::fs::write(folder.path().join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
    std::fs::write(folder.path().join("tls.crt"), pair.cert.pem()).unwrap();
    pair.cert.pem()
}
