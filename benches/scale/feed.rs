//! A stand-in that serves lists and watches. A real API server needs more than this machine's cores for
//! 1,000 pod changes a second, and its load would then be what is measured.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use plimsoll::cluster::Kind;
use serde_json::json;

use crate::generate::{PODS_PER_NODE, Varied};
use crate::support::objects::Edit;

const CHANGES_PER_SECOND: u32 = 1000;

pub struct Feed {
    cluster: Varied,
    /// The objects of each kind but pods, as JSON.
    stored: Vec<(Kind, String)>,
    /// Made beforehand, so that sending them costs this process little.
    events: Vec<String>,
    pub is_churning: AtomicBool,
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
        // Each changes a pod's requests and a label, which is the dear kind of change.
        let event = |turn: usize| {
            let pod = cluster
                .pod(turn % 3000 * 47 % (cluster.nodes * PODS_PER_NODE), 1 + turn / 3000)
                .with("metadata: {resourceVersion: '1'}");
            format!("{}\n", json!({"type": "MODIFIED", "object": pod}))
        };
        let feed = Arc::new(Self {
            cluster,
            stored,
            events: (0..6000).map(event).collect(),
            is_churning: false.into(),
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
            return self.watch(stream, kind == Some(Kind::Pod));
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

    fn watch(&self, mut stream: TcpStream, is_pods: bool) -> io::Result<()> {
        let began = Instant::now();
        for (turn, event) in (1..=60 * CHANGES_PER_SECOND).zip(self.events.iter().cycle()) {
            let due =
                if is_pods { Duration::from_secs(1) * turn / CHANGES_PER_SECOND } else { Duration::from_secs(60) };
            std::thread::sleep(due.saturating_sub(began.elapsed()));
            if is_pods && self.expires.swap(false, Relaxed) {
                return writeln!(stream, r#"{{"type":"ERROR","object":{{"code":410,"message":"too old"}}}}"#);
            }
            if is_pods && self.is_churning.load(Relaxed) {
                stream.write_all(event.as_bytes())?;
            }
        }
        Ok(())
    }
}
