//! A stand-in that serves lists and watches. A real API server needs more than this machine's cores for
//! 1,000 pod changes a second, and its load would then be what is measured.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plimsoll::cluster::Kind;
use serde_json::json;

use crate::generate::{PODS_PER_NODE, Varied};
use crate::support::objects::Edit;

/// What can be made to change, and how often in a second.
pub const CHURNS: [(Kind, u32); 3] = [(Kind::Pod, 1000), (Kind::Volume, 20), (Kind::Node, 20)];

pub struct Feed {
    cluster: Varied,
    /// The objects of each kind but pods, as JSON.
    stored: Vec<(Kind, String)>,
    /// Made beforehand, so that sending them costs this process little.
    events: [Vec<String>; CHURNS.len()],
    pub churning: Mutex<Option<Kind>>,
    /// Ends the pod watch as expired, once.
    pub expires: AtomicBool,
}

impl Feed {
    /// Also returns a kubeconfig for it.
    pub fn start(cluster: Varied) -> io::Result<(Arc<Self>, String)> {
        let kind_of =
            |object: &serde_json::Value| Kind::ALL.into_iter().find(|kind| object["kind"] == kind.endpoint().kind);
        let stored =
            cluster.infrastructure().filter_map(|object| Some((kind_of(&object)?, object.to_string()))).collect();
        let feed = Arc::new(Self {
            cluster,
            stored,
            events: CHURNS.map(|(kind, rate)| {
                (0..6 * rate as usize).map(|turn| change(cluster, kind, turn, 3 * rate as usize)).collect()
            }),
            churning: Mutex::new(None),
            expires: false.into(),
        });
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0")?, Arc::clone(&feed));
        let server = json!({"server": format!("http://{}", listener.local_addr()?)});
        std::thread::spawn(move || {
            for (stream, feed) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
                std::thread::spawn(move || feed.serve(stream));
            }
        });
        let context = json!({"name": "feed", "context": {"cluster": "feed"}});
        Ok((feed, json!({"current-context": "feed", "clusters": [{"name": "feed", "cluster": server}], "contexts": [context]}).to_string()))
    }

    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let head: Vec<String> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let target = head.first().map_or("", String::as_str);
        let kind = Kind::ALL.into_iter().find(|kind| target.contains(&format!("/{}?", kind.endpoint().plural)));
        stream.set_nodelay(true)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        if target.contains("watch=true") {
            return self.watch(stream, kind);
        }
        let number = |key: &str| {
            target.split(key).nth(1).and_then(|rest| rest.split(['&', ' ']).next()?.parse::<usize>().ok()).unwrap_or(0)
        };
        let (from, limit) = (number("continue="), number("limit="));
        let items: Vec<String> = match kind {
            Some(Kind::Pod) => (from..self.cluster.nodes * PODS_PER_NODE)
                .take(limit)
                .map(|index| self.cluster.pod(index, 0).to_string())
                .collect(),
            _ => self
                .stored
                .iter()
                .filter(|(own, _)| Some(*own) == kind)
                .skip(from)
                .take(limit)
                .map(|(_, object)| object.clone())
                .collect(),
        };
        let next = if items.len() == limit { (from + limit).to_string() } else { String::new() };
        stream.write_all(
            format!(r#"{{"metadata":{{"resourceVersion":"1","continue":"{next}"}},"items":[{}]}}"#, items.join(","))
                .as_bytes(),
        )
    }

    fn watch(&self, mut stream: TcpStream, kind: Option<Kind>) -> io::Result<()> {
        let Some(index) = CHURNS.iter().position(|(churn, _)| Some(*churn) == kind) else {
            std::thread::sleep(Duration::from_secs(60));
            return Ok(());
        };
        let (began, rate) = (Instant::now(), CHURNS[index].1);
        for (turn, event) in (1..=60 * rate).zip(self.events[index].iter().cycle()) {
            std::thread::sleep((Duration::from_secs(1) * turn / rate).saturating_sub(began.elapsed()));
            if kind == Some(Kind::Pod) && self.expires.swap(false, Relaxed) {
                return writeln!(stream, r#"{{"type":"ERROR","object":{{"code":410,"message":"too old"}}}}"#);
            }
            if *self.churning.lock() == kind {
                stream.write_all(event.as_bytes())?;
            }
        }
        Ok(())
    }
}

/// A change of the dear kind, to one of `objects` in turn: of a pod's requests and labels, of whether a
/// volume is free, or of a node's labels.
fn change(cluster: Varied, kind: Kind, turn: usize, objects: usize) -> String {
    let (index, round) = (turn % objects * 47, turn / objects);
    let object = match kind {
        Kind::Pod => cluster.pod(index % (cluster.nodes * PODS_PER_NODE), 1 + round),
        Kind::Node => cluster.node(index % cluster.nodes).labelled("round", &round.to_string()),
        _ => cluster.disk(index % cluster.nodes, 0).remove(0).merged(
            &json!({"spec": {"claimRef": (round == 0).then(|| json!({"namespace": "db", "name": "new", "uid": "1"}))}}),
        ),
    };
    format!("{}\n", json!({"type": "MODIFIED", "object": object.with("metadata: {resourceVersion: '1'}")}))
}
