//! Accepting connections, so that slow or idle clients cannot starve the others.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::Request;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

/// With the admin port's, it stays under the usual limit of 1,024 open files.
const MOST_CONNECTIONS: usize = 768;
const MOST_ADMIN_CONNECTIONS: usize = 64;
const SECONDS_TO_FIRST_REQUEST: u64 = 10;
/// Go's client drops an idle connection after 90 s, so the API server is always the one to close.
const SECONDS_IDLE: u64 = 120;
const MOST_STREAMS: u32 = 64;
/// What an HTTP/2 stream may have sent unread. Its connection allows that to every stream, so none blocks another.
const WINDOW_BYTES: u32 = 64 << 10;
const HEAD_BYTES: usize = 64 << 10;

pub trait Responder:
    Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static
{
}

impl<S> Responder for S where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static
{
}

struct Connection {
    task: JoinHandle<()>,
    requests: Arc<AtomicU64>,
    /// The number of requests at the last look, and the seconds since it changed.
    seen: u64,
    idle: u64,
}

/// Accepts until `stop`, and returns the handle that drains the open connections.
pub async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    service: impl Responder,
    stop: impl Future<Output = ()>,
) -> GracefulShutdown {
    let (graceful, mut open) = (GracefulShutdown::new(), Vec::<Connection>::new());
    let most = if tls.is_some() { MOST_CONNECTIONS } else { MOST_ADMIN_CONNECTIONS };
    let (mut stop, mut second) = (std::pin::pin!(stop), tokio::time::interval(Duration::from_secs(1)));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = second.tick() => {
                open.retain_mut(Connection::is_kept);
                continue;
            }
            () = &mut stop => {
                // These have no request to finish, and would hold up the drain.
                open.iter().filter(|connection| connection.requests.load(Relaxed) == 0 && connection.idle > 1).for_each(|idle| idle.task.abort());
                return graceful;
            }
        };
        if open.len() >= most {
            open.retain(|connection| !connection.task.is_finished());
        }
        if open.len() >= most || accepted.is_err() {
            make_room(&mut open);
        }
        match accepted {
            Ok((stream, _)) => {
                let requests = Arc::new(AtomicU64::new(0));
                let task = tokio::spawn(connect(
                    stream,
                    tls.clone(),
                    service.clone(),
                    graceful.watcher(),
                    Arc::clone(&requests),
                ));
                open.push(Connection { task, requests, seen: 0, idle: 0 });
            }
            Err(error) => {
                tracing::debug!(error = error.to_string(), "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
    }
}

impl Connection {
    /// One look each second stands in for a timer on every request.
    fn is_kept(&mut self) -> bool {
        let requests = self.requests.load(Relaxed);
        (self.idle, self.seen) = (if requests == self.seen { self.idle + 1 } else { 0 }, requests);
        if self.idle > if requests == 0 { SECONDS_TO_FIRST_REQUEST } else { SECONDS_IDLE } {
            self.task.abort();
        }
        !self.task.is_finished()
    }
}

/// Drops the connection that has been idle longest, and of equals the oldest of the least used.
fn make_room(open: &mut Vec<Connection>) {
    let uselessness = |index: &usize| {
        let (connection, requests) = (&open[*index], open[*index].requests.load(Relaxed));
        (
            requests == 0 && *index < open.len() / 2,
            if requests == connection.seen { connection.idle } else { 0 },
            std::cmp::Reverse((requests, *index)),
        )
    };
    if let Some(index) = (0..open.len()).max_by_key(uselessness) {
        open.remove(index).task.abort();
    }
}

async fn connect(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    service: impl Responder,
    watcher: Watcher,
    requests: Arc<AtomicU64>,
) {
    let _ = stream.set_nodelay(true);
    match tls {
        None => speak_http(stream, service, watcher, requests).await,
        Some(tls) => match tls.accept(stream).await {
            Ok(stream) => speak_http(stream, service, watcher, requests).await,
            Err(error) => tracing::debug!(error = error.to_string(), "TLS handshake failed"),
        },
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: impl Responder,
    watcher: Watcher,
    requests: Arc<AtomicU64>,
) {
    let counting = service_fn(move |request| {
        requests.fetch_add(1, Relaxed);
        service.call(request)
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(HEAD_BYTES).auto_date_header(false).writev(false);
    builder
        .http2()
        .max_concurrent_streams(MOST_STREAMS)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES * MOST_STREAMS)
        .auto_date_header(false);
    if let Err(error) = watcher.watch(builder.serve_connection(TokioIo::new(stream), counting)).await {
        tracing::debug!(error = error.to_string(), "connection ended");
    }
}
