//! A real control plane on loopback. There is no kubelet: pods get a node, and never start.

use std::path::PathBuf;
use std::process::Command;

use parking_lot::{Mutex, MutexGuard};
use plimsoll::cluster::Kind;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::client::Client;
use super::objects::{Edit, list, object};
use super::process::{Outcome, Process, free_port, program, run};
use super::until;

/// The node controller is left out: it would taint nodes that send no heartbeat.
const CONTROLLERS: &str = "statefulset,deployment,replicaset,persistentvolume-binder,serviceaccount,resourcequota";
const TOKEN: &str = "admin-token";

/// Control planes take turns; several at once would only slow each other.
static TURN: Mutex<()> = Mutex::new(());

pub struct Plane {
    api_server: Option<Process>,
    others: Vec<Process>,
    pub folder: TempDir,
    port: u16,
    etcd: String,
    link: Mutex<Option<Client>>,
    _turn: MutexGuard<'static, ()>,
}

impl Plane {
    /// etcd and kube-apiserver.
    pub fn start() -> Self {
        let (turn, folder) = (TURN.lock(), tempfile::tempdir().unwrap());
        let (etcd, peer) = (format!("http://127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", free_port()));
        let mut plane = Self {
            api_server: None,
            others: Vec::new(),
            folder,
            port: free_port(),
            etcd,
            link: Mutex::new(None),
            _turn: turn,
        };
        let (accounts, serving) =
            (rcgen::KeyPair::generate().unwrap(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
        plane.write("accounts.key", &accounts.serialize_pem());
        plane.write("accounts.pub", &accounts.public_key_pem());
        plane.write("serving.crt", &serving.cert.pem());
        plane.write("serving.key", &serving.signing_key.serialize_pem());
        let users = [
            (TOKEN, "admin"),
            ("controllers", "system:kube-controller-manager"),
            ("scheduler", "system:kube-scheduler"),
        ];
        plane.write(
            "tokens.csv",
            &users.map(|(token, user)| format!("{token},{user},{user},system:masters\n")).concat(),
        );
        plane.kubeconfig_for("kubeconfig", TOKEN, "default");
        let etcd = plane.spawn("etcd", &format!(
            "--data-dir=etcd --unsafe-no-fsync --quota-backend-bytes=8000000000 --listen-client-urls={0} --advertise-client-urls={0} \
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
            plane.etcd
        ));
        plane.others.push(etcd);
        plane.start_api_server();
        plane.create(&object("v1", "Namespace", "db"));
        plane
    }

    /// With kube-scheduler and kube-controller-manager.
    pub fn scheduling() -> Self {
        let mut plane = Self::start();
        let common = |token| {
            let kubeconfig = plane.kubeconfig_for(token, token, "default");
            format!(
                "--kubeconfig={kubeconfig} --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000"
            )
        };
        let controllers = plane.spawn(
            "kube-controller-manager",
            &format!("{} --controllers={CONTROLLERS} --pvclaimbinder-sync-period=1s", common("controllers")),
        );
        let scheduler = plane.spawn("kube-scheduler", &common("scheduler"));
        plane.others.extend([controllers, scheduler]);
        until("the controllers", || plane.call("GET", "/api/v1/namespaces/db/serviceaccounts/default", None).0 == 200);
        plane
    }

    pub fn start_api_server(&mut self) {
        // Service addresses are on loopback too, so a webhook's Service is dialled on this machine.
        let mut process = self.spawn("kube-apiserver", &format!(
            "--etcd-servers={} --tls-cert-file=serving.crt --tls-private-key-file=serving.key --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --secure-port={} --endpoint-reconciler-type=none \
             --service-cluster-ip-range=127.77.0.0/24 --token-auth-file=tokens.csv --authorization-mode=RBAC \
             --service-account-issuer=https://127.0.0.1 --service-account-key-file=accounts.pub \
             --service-account-signing-key-file=accounts.key --disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
            self.etcd, self.port
        ));
        until("kube-apiserver", || {
            process.assert_running();
            self.call("GET", "/readyz", None).0 == 200
        });
        self.api_server = Some(process);
    }

    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    fn spawn(&self, name: &str, flags: &str) -> Process {
        Process::start(
            Command::new(program(name)).current_dir(&self.folder).args(flags.split_whitespace()),
            &self.file(&format!("{name}.log")),
        )
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.file(name), text).unwrap();
        self.file(name).display().to_string()
    }

    pub fn kubeconfig(&self) -> String {
        self.file("kubeconfig").display().to_string()
    }

    pub fn kubeconfig_for(&self, name: &str, token: &str, namespace: &str) -> String {
        let cluster = json!({"server": format!("https://127.0.0.1:{}", self.port), "certificate-authority": self.file("serving.crt")});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        });
        self.write(name, &config.to_string())
    }

    pub fn connect(&self) -> std::io::Result<Client> {
        Client::tls(self.port, &std::fs::read_to_string(self.file("serving.crt"))?, None)
    }

    /// As cluster admin. Status 0 if the API server does not answer.
    pub fn call(&self, method: &str, path: &str, body: Option<&Value>) -> (u16, Value) {
        let mut link = self.link.lock();
        for _ in 0..2 {
            if let Some(mut client) = link.take().or_else(|| self.connect().ok())
                && let Ok((status, text)) =
                    request(&mut client, method, path, &body.map(Value::to_string).unwrap_or_default())
            {
                *link = Some(client);
                return (status, serde_json::from_str(&text).unwrap_or(Value::String(text)));
            }
        }
        (0, Value::Null)
    }

    #[track_caller]
    pub fn create(&self, object: &Value) {
        let (status, reply) = self.call("POST", &collection(object), Some(object));
        assert!(status == 201 || (status == 409 && object["kind"] == "Namespace"), "{reply}");
    }

    #[track_caller]
    pub fn create_all(&self, objects: &[Value]) {
        objects.iter().for_each(|object| self.create(object));
    }

    /// The stored object of this kind and name; a Status if there is none.
    pub fn get(&self, like: &Value) -> Value {
        self.call("GET", &address(like), None).1
    }

    #[track_caller]
    pub fn patch(&self, like: &Value, changes: &Value) {
        let (status, reply) = self.call("PATCH", &address(like), Some(changes));
        assert_eq!(status, 200, "{reply}");
    }

    pub fn delete(&self, like: &Value) {
        self.call("DELETE", &format!("{}?gracePeriodSeconds=0", address(like)), None);
    }

    /// All objects of the kind of `like`, in its namespace if it has one.
    pub fn list(&self, like: &Value) -> Vec<Value> {
        let kind = json!({"apiVersion": like["apiVersion"], "kind": like["kind"]});
        let items = self.call("GET", &collection(like), None).1["items"].as_array().cloned().unwrap_or_default();
        items.into_iter().map(|item| item.merged(&kind)).collect()
    }

    /// Every object that the forecast reads.
    pub fn state(&self) -> Vec<Value> {
        Kind::ALL
            .iter()
            .flat_map(|kind| self.list(&object(kind.endpoint().api_version, kind.endpoint().kind, "")))
            .collect()
    }

    pub fn kubectl(&self, arguments: &str, input: &str) -> Outcome {
        let mut command = Command::new(program("kubectl"));
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.file("cache"));
        run(command.args(arguments.split_whitespace()), input)
    }

    pub fn apply(&self, objects: &[Value], flags: &str) -> Outcome {
        self.kubectl(&format!("apply -f - {flags}"), &list(objects))
    }

    /// A small CRD for each of these kinds that an adapter reads.
    pub fn add_crds(&self, kinds: &[&str]) {
        for adapter in plimsoll::workload::adapters().filter(|adapter| kinds.contains(&adapter.endpoint.kind)) {
            let (endpoint, group) = (adapter.endpoint, adapter.endpoint.group());
            let version = json!({
                "name": endpoint.api_version.rsplit('/').next(),
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                "subresources": adapter.scale.map(|key| json!({"scale": {"specReplicasPath": format!(".spec.{key}"), "statusReplicasPath": ".status.replicas"}})),
            });
            let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": endpoint.kind, "plural": endpoint.plural}, "versions": [version]});
            self.create(
                &object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{}.{group}", endpoint.plural))
                    .merged(&json!({"spec": spec})),
            );
            until("the CRD", || {
                self.call("GET", &format!("/apis/{}", endpoint.api_version), None)
                    .1
                    .to_string()
                    .contains(endpoint.plural)
            });
        }
    }
}

pub fn request(client: &mut Client, method: &str, path: &str, body: &str) -> std::io::Result<(u16, String)> {
    let format = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    client.request(method, path, &format!("Authorization: Bearer {TOKEN}\r\nContent-Type: {format}\r\n"), body)
}

pub fn collection(object: &Value) -> String {
    let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap().to_lowercase());
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    let scope =
        object["metadata"]["namespace"].as_str().map_or(String::new(), |namespace| format!("/namespaces/{namespace}"));
    format!("/{}/{version}{scope}/{plural}", if version == "v1" { "api" } else { "apis" })
}

pub fn address(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}
