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
use serde_json::{Value, json};

use crate::generate::{PODS_PER_NODE, Varied};
use crate::support::objects::Edit;

/// One kind of change, of the dear sort.
pub struct Churn {
    pub name: &'static str,
    kind: Kind,
    /// The event for the object of an index, in the first round or in the second, which undoes it.
    event: fn(Varied, usize, bool) -> (&'static str, Value),
}

pub const CHURNS: [Churn; 4] = [
    Churn {
        name: "1,000 pods a second get new requests and labels",
        kind: Kind::Pod,
        event: |cluster, index, is_first| {
            ("MODIFIED", cluster.pod(index % (cluster.nodes * PODS_PER_NODE), is_first.into()))
        },
    },
    Churn {
        name: "20 local volumes a second are bound or freed",
        kind: Kind::Volume,
        event: |cluster, index, is_first| {
            let claim = is_first.then(|| json!({"namespace": "db", "name": "new", "uid": "1"}));
            ("MODIFIED", cluster.disk(index % cluster.nodes, 0).remove(0).merged(&json!({"spec": {"claimRef": claim}})))
        },
    },
    Churn {
        name: "20 nodes a second change their cordon and a label",
        kind: Kind::Node,
        event: |cluster, index, is_first| {
            let node = cluster.node(index % cluster.nodes).labelled("draining", &is_first.to_string());
            ("MODIFIED", node.merged(&json!({"spec": {"unschedulable": is_first}})))
        },
    },
    Churn {
        name: "20 nodes a second leave or join",
        kind: Kind::Node,
        event: |cluster, index, is_first| {
            (if is_first { "DELETED" } else { "ADDED" }, cluster.node(index % cluster.nodes))
        },
    },
];

fn changes_per_second(kind: Option<Kind>) -> u32 {
    if kind == Some(Kind::Pod) { 1000 } else { 20 }
}

impl Churn {
    /// Two rounds of three seconds.
    fn events(&self, cluster: Varied) -> Vec<String> {
        let objects = 3 * changes_per_second(Some(self.kind)) as usize;
        let event = |turn: usize| {
            let (change, object) = (self.event)(cluster, turn % objects * 47, turn < objects);
            format!("{}\n", json!({"type": change, "object": object.with("metadata: {resourceVersion: '1'}")}))
        };
        (0..2 * objects).map(event).collect()
    }
}

pub struct Feed {
    cluster: Varied,
    /// The objects of each kind but pods, as JSON.
    stored: Vec<(Kind, String)>,
    /// Made beforehand, so that sending them costs this process little.
    events: [Vec<String>; CHURNS.len()],
    /// An index into [`CHURNS`].
    pub churning: Mutex<Option<usize>>,
    /// Ends the pod watch as expired, once.
    pub expires: AtomicBool,
}

impl Feed {
    /// Also returns a kubeconfig for it.
    pub fn start(cluster: Varied) -> io::Result<(Arc<Self>, String)> {
        let kind_of = |object: &Value| Kind::ALL.into_iter().find(|kind| object["kind"] == kind.endpoint().kind);
        let stored =
            cluster.infrastructure().filter_map(|object| Some((kind_of(&object)?, object.to_string()))).collect();
        let feed = Arc::new(Self {
            cluster,
            stored,
            events: CHURNS.map(|churn| churn.events(cluster)),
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
        let (began, rate, mut sent) = (Instant::now(), changes_per_second(kind), [0; CHURNS.len()]);
        if CHURNS.iter().all(|churn| Some(churn.kind) != kind) {
            std::thread::sleep(Duration::from_secs(60));
            return Ok(());
        }
        for turn in 1..=60 * rate {
            std::thread::sleep((Duration::from_secs(1) * turn / rate).saturating_sub(began.elapsed()));
            if kind == Some(Kind::Pod) && self.expires.swap(false, Relaxed) {
                return writeln!(stream, r#"{{"type":"ERROR","object":{{"code":410,"message":"too old"}}}}"#);
            }
            let churning = self.churning.lock().filter(|&churn| Some(CHURNS[churn].kind) == kind);
            if let Some(churn) = churning {
                stream.write_all(self.events[churn][sent[churn] % self.events[churn].len()].as_bytes())?;
                sent[churn] += 1;
            }
        }
        Ok(())
    }
}
