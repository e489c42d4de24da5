//! Reading request bodies in bounded memory. When that runs short, the slowest senders give way.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

/// An object may be 3 MiB, and an update holds two.
const LARGEST: usize = 8 << 20;
/// Ordinary reviews are smaller, and never wait for memory. Only their number is limited.
const UNCOUNTED: usize = 64 << 10;
const MOST_UNFINISHED: usize = 512;
const SHARED: usize = 8 << 20;
/// How long an unfinished body may keep memory that another waits for.
const PATIENCE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);

pub type Refusal = (StatusCode, String);
type Chunk = Result<Bytes, axum::Error>;

fn too_large() -> Refusal {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may be at most {} MiB", LARGEST >> 20))
}

/// Large bodies pay for their bytes as they arrive, so that announcing a size reserves nothing.
pub struct Budget {
    shared: Semaphore,
    /// Lets one body finish when the shared bytes are used up, so that several cannot block each other.
    overdraft: Semaphore,
    arrivals: AtomicU64,
    /// By order of arrival.
    unfinished: Mutex<BTreeMap<u64, Unfinished>>,
}

struct Unfinished {
    /// Since when it has had memory without waiting for more.
    holds_since: Option<Instant>,
    /// Dropping it ends the read.
    _stay: oneshot::Sender<()>,
}

/// A place among the unfinished bodies, until it is dropped.
struct Ticket<'b> {
    budget: &'b Budget,
    number: u64,
}

/// The memory of a body, until it is dropped.
#[derive(Default)]
pub struct Lease<'b> {
    shared: Option<SemaphorePermit<'b>>,
    overdraft: Option<SemaphorePermit<'b>>,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            shared: Semaphore::new(SHARED),
            overdraft: Semaphore::new(1),
            arrivals: AtomicU64::new(0),
            unfinished: Mutex::default(),
        }
    }

    pub async fn read(&self, body: Body) -> Result<(Bytes, Lease<'_>), Refusal> {
        let announced = body.size_hint();
        if announced.lower() > LARGEST as u64 {
            return Err(too_large());
        }
        let mut chunks = body.into_data_stream();
        match chunks.next().now_or_never().flatten() {
            // Most bodies arrive whole with their head, and need neither a ticket nor a timer.
            Some(Ok(whole)) if whole.len() <= UNCOUNTED && announced.exact() == Some(whole.len() as u64) => {
                Ok((whole, Lease::default()))
            }
            first => Box::pin(self.wait_for(stream::iter(first).chain(chunks))).await,
        }
    }

    async fn wait_for(&self, chunks: impl Stream<Item = Chunk> + Unpin) -> Result<(Bytes, Lease<'_>), Refusal> {
        let (stay, evicted) = oneshot::channel();
        let ticket = self.enter(stay);
        let cause = tokio::select! {
            biased;
            read = ticket.read(chunks) => return read,
            _ = evicted => "the body came too slowly while others waited",
            () = tokio::time::sleep(TIMEOUT) => "the body did not arrive in time",
        };
        Err((StatusCode::REQUEST_TIMEOUT, cause.to_owned()))
    }

    fn enter(&self, stay: oneshot::Sender<()>) -> Ticket<'_> {
        let number = self.arrivals.fetch_add(1, Relaxed);
        let mut unfinished = self.unfinished.lock();
        unfinished.insert(number, Unfinished { holds_since: None, _stay: stay });
        if unfinished.len() > MOST_UNFINISHED {
            unfinished.pop_first();
        }
        Ticket { budget: self, number }
    }

    async fn evict_slow_holders(&self) {
        loop {
            self.unfinished.lock().retain(|_, body| body.holds_since.is_none_or(|since| since.elapsed() < PATIENCE));
            tokio::time::sleep(PATIENCE / 10).await;
        }
    }
}

impl<'b> Ticket<'b> {
    async fn read(&self, mut chunks: impl Stream<Item = Chunk> + Unpin) -> Result<(Bytes, Lease<'b>), Refusal> {
        let (mut bytes, mut lease) = (Vec::new(), Lease::default());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| (StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))?;
            let size = bytes.len() + chunk.len();
            if size > LARGEST {
                return Err(too_large());
            } else if size > UNCOUNTED {
                self.pay(&mut lease, chunk.len() as u32).await;
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes.into(), lease))
    }

    async fn pay(&self, lease: &mut Lease<'b>, bytes: u32) {
        if lease.overdraft.is_some() {
            return;
        }
        let Budget { shared, overdraft, .. } = self.budget;
        let wait = async {
            self.update(|since| *since = None);
            self.budget.evict_slow_holders().await;
        };
        tokio::select! {
            biased;
            Ok(permit) = shared.acquire_many(bytes) => match &mut lease.shared {
                Some(held) => held.merge(permit),
                None => lease.shared = Some(permit),
            },
            Ok(permit) = overdraft.acquire() => lease.overdraft = Some(permit),
            () = wait => {}
        }
        self.update(|since| *since = since.or_else(|| Some(Instant::now())));
    }

    fn update(&self, change: impl FnOnce(&mut Option<Instant>)) {
        if let Some(body) = self.budget.unfinished.lock().get_mut(&self.number) {
            change(&mut body.holds_since);
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.budget.unfinished.lock().remove(&self.number);
    }
}
