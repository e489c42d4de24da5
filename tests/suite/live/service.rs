//! A stand-in for kube-proxy: new connections to a Service's address go to its endpoints in turn.

use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub struct Service {
    endpoints: Arc<Mutex<Vec<u16>>>,
    address: SocketAddr,
}

impl Service {
    pub fn listen(cluster_ip: &str, port: u16) -> Self {
        let (listener, endpoints) = (TcpListener::bind((cluster_ip, port)).unwrap(), Arc::default());
        let (address, ports): (_, Weak<Mutex<Vec<u16>>>) = (listener.local_addr().unwrap(), Arc::downgrade(&endpoints));
        assert!(address.ip().is_loopback());
        std::thread::spawn(move || {
            for (turn, client) in listener.incoming().flatten().enumerate() {
                let Some(ports) = ports.upgrade().map(|ports| ports.lock().clone()) else { return };
                if let Some(server) =
                    ports.get(turn % ports.len().max(1)).and_then(|&port| TcpStream::connect(("127.0.0.1", port)).ok())
                {
                    forward(client.try_clone().unwrap(), server.try_clone().unwrap());
                    forward(server, client);
                }
            }
        });
        Self { endpoints, address }
    }

    pub fn route_to(&self, ports: &[u16]) {
        *self.endpoints.lock() = ports.to_vec();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.endpoints = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

fn forward(mut from: TcpStream, mut to: TcpStream) {
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
}
