//! The server over TLS, on a snapshot.

use std::net::TcpStream;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::objects::*;
use crate::support::webhook::{Webhook, write_certificate};
use crate::support::{path, until};

fn start(more: &[&str]) -> Webhook {
    Webhook::start(&[&["--cluster", &path("examples/cluster.yaml")], more].concat())
}

#[track_caller]
fn response(client: &mut Client, path: &str, body: &str) -> Value {
    let (status, text) = client.post(path, body).unwrap();
    assert_eq!(status, 200, "{text}");
    serde_json::from_str::<Value>(&text).unwrap()["response"].take()
}

#[test]
fn it_speaks_the_admission_protocol() {
    let webhook = start(&["--log-format=json"]);
    let client = &mut webhook.connect();
    let denial = response(client, "/validate?timeout=3s", &example_text("review.json"));
    assert_eq!(
        (&denial["uid"], &denial["allowed"], &denial["status"]["code"], &denial["status"]["reason"]),
        (&json!("0a1b2c3d"), &json!(false), &json!(403), &json!("Forbidden"))
    );
    let patched = response(client, "/mutate", &review(&tidb("gp3"), None).to_string());
    let patch = base64::engine::general_purpose::STANDARD.decode(patched["patch"].as_str().unwrap()).unwrap();
    json_patch::patch(&mut tidb("gp3"), &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    assert_eq!(patched["patchType"], "JSONPatch");
    for unjudged in [
        review(&namespaced("v1", "Service", "web"), None),
        review(&json!(null), None).with("request: {operation: DELETE}"),
    ] {
        assert_eq!(response(client, "/validate", &unjudged.to_string()), json!({"uid": "1b7f", "allowed": true}));
    }
    assert_eq!(webhook.metric(&["plimsoll_findings_total", "no-matching-volume", "TidbCluster", "denied"]), 1.0);
    assert_eq!(webhook.metric(&["plimsoll_review_duration_seconds_count"]), 4.0);
    assert!(
        webhook.metric(&["plimsoll_certificate_expiry_timestamp_seconds"]) > 0.0 && webhook.admin("/healthz").0 == 200
    );
    assert!(
        webhook.process.log().lines().any(|line| serde_json::from_str::<Value>(line).unwrap()["message"] == "denied")
    );
}

#[test]
fn bad_requests_get_a_clear_refusal() {
    let webhook = start(&[]);
    let sound = review(&claim("c", "gp3", "1Gi"), None);
    for (body, cause) in [
        ("{".to_owned(), "EOF"),
        ("[]".to_owned(), "kind must be AdmissionReview"),
        (sound.clone().with("request: {uid: null}").to_string(), "request.uid"),
        (sound.clone().with("request: {object: 3}").to_string(), "request.object"),
        ("[".repeat(1 << 20), "recursion limit"),
        (format!("[{}0]", "0,".repeat(2 << 20)), "values"),
    ] {
        let (status, text) = webhook.connect().post("/validate", &body).unwrap();
        assert!(status == 400 && text.contains(cause), "{status} {text}");
    }
    assert_eq!(webhook.connect().request("GET", "/validate", "", "").unwrap().0, 405);
    assert_eq!(webhook.connect().post("/validate/", &sound.to_string()).unwrap().0, 404);

    let padded = |size: usize| {
        sound.clone().merged(&json!({"padding": "x".repeat(size - sound.to_string().len() - 13)})).to_string()
    };
    assert_eq!(padded(8 << 20).len(), 8 << 20);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope
                .spawn(|| assert_eq!(response(&mut webhook.connect(), "/validate", &padded(8 << 20))["allowed"], true));
        }
    });
    let mut client = webhook.connect();
    client
        .send(format!("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n", (8 << 20) + 1).as_bytes())
        .unwrap();
    assert_eq!(client.response().unwrap().0, 413);
}

#[test]
fn idle_and_slow_clients_starve_nobody() {
    let (webhook, body) = (start(&[]), example_text("review.json"));
    let mut established = webhook.connect();
    response(&mut established, "/validate", &body);
    let stall = |_| {
        Some(webhook.connect()).and_then(|mut client| {
            client.send(b"POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: 8000000\r\n\r\n{").ok().map(|()| client)
        })
    };
    let _slow: Vec<_> = (0..20).map(stall).collect();
    let _idle: Vec<_> = (0..800).map(|_| TcpStream::connect(("127.0.0.1", webhook.port)).unwrap()).collect();
    for client in [&mut established, &mut webhook.connect()] {
        assert_eq!(response(client, "/validate", &format!("{body}{}", " ".repeat(1 << 20)))["allowed"], false);
    }
}

#[test]
fn stalled_bodies_give_way() {
    let (webhook, body) = (start(&[]), example_text("review.json"));
    let stall = |sent: usize| {
        let mut client = webhook.connect();
        let head = format!("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n", 8 << 20);
        client.send((head + &" ".repeat(sent)).as_bytes()).unwrap();
        client
    };
    let assert_evicted = |client: &mut Client| assert!(client.response().unwrap().1.contains("while others waited"));
    // Of three, two hold all the memory for large bodies.
    let mut large = [(8 << 20) - 10, 300_000, 300_000].map(stall);
    assert_eq!(response(&mut webhook.connect(), "/validate", &(body + &" ".repeat(1 << 20)))["allowed"], false);
    assert_evicted(&mut large[0]);
    let mut small: Vec<_> = (0..520).map(|_| stall(1)).collect();
    assert_evicted(&mut small[0]);
}

#[test]
fn certificate_files_are_reloaded_and_a_bad_pair_is_not() {
    let webhook = start(&[]);
    let is_served = |ca: &str| Client::tls(webhook.port, ca, None).unwrap().post("/validate", "").is_ok();
    let renewed = write_certificate(&webhook.folder);
    until("the new certificate", || is_served(&renewed));
    let warnings = webhook.process.log().matches("last good").count();
    std::fs::write(webhook.folder.path().join("tls.crt"), &webhook.ca).unwrap();
    until("the mismatch to be seen", || webhook.process.log().matches("last good").count() > warnings);
    assert!(is_served(&renewed) && !is_served(&webhook.ca));
}

#[test]
fn a_client_certificate_can_be_required() {
    let pair = |name: &str| {
        rcgen::generate_simple_self_signed([name.into()])
            .map(|pair| (pair.cert.pem(), pair.signing_key.serialize_pem()))
            .unwrap()
    };
    let (trusted, stranger, file) = (pair("api-server"), pair("stranger"), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &trusted.0).unwrap();
    let webhook = start(&["--client-ca", file.path().to_str().unwrap()]);
    let connect = |pair: Option<&(String, String)>| {
        Client::tls(webhook.port, &webhook.ca, pair.map(|(cert, key)| (cert.as_str(), key.as_str()))).unwrap()
    };
    assert!(connect(Some(&trusted)).post("/validate", "").is_ok());
    // The alert is all that the API server's log has to show of the cause.
    for refused in [Some(&stranger), None] {
        assert!(connect(refused).response().unwrap_err().to_string().contains("alert"));
    }
}

#[test]
fn after_sigterm_it_serves_on_and_then_finishes_what_it_began() {
    let (mut webhook, body) = (start(&["--shutdown-delay=4s"]), example_text("review.json"));
    let mut unfinished = webhook.connect();
    unfinished
        .send(format!("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes())
        .unwrap();
    webhook.process.signal("TERM");
    until("it to turn unready", || webhook.admin("/readyz").0 == 503);
    response(&mut webhook.connect(), "/validate", &body);
    until("it to stop listening", || TcpStream::connect(("127.0.0.1", webhook.port)).is_err());
    unfinished.send(body.as_bytes()).unwrap();
    assert_eq!(unfinished.response().unwrap().0, 200);
    assert!(webhook.process.child.wait().unwrap().success());
}
