//! Reading request bodies in bounded memory.

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

/// An object may be 3 MiB, and an update holds two.
pub const LARGEST: usize = 8 << 20;
/// Ordinary reviews are smaller, and never wait for memory.
const UNCOUNTED: usize = 64 << 10;
const SHARED: usize = 8 << 20;

pub type Refusal = (StatusCode, String);

/// Large bodies pay for their bytes as they arrive, so that announcing a size reserves nothing.
pub struct Budget {
    shared: Semaphore,
    /// Lets one body finish when the shared bytes are used up, so that several cannot block each other.
    overdraft: Semaphore,
}

/// The memory of a body, until it is dropped.
#[derive(Default)]
pub struct Lease<'b> {
    shared: Option<SemaphorePermit<'b>>,
    overdraft: Option<SemaphorePermit<'b>>,
}

impl Budget {
    pub fn new() -> Self {
        Self { shared: Semaphore::new(SHARED), overdraft: Semaphore::new(1) }
    }

    pub async fn read(&self, mut body: Body) -> Result<(Bytes, Lease<'_>), Refusal> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may be at most {} MiB", LARGEST >> 20));
        if body.size_hint().lower() > LARGEST as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut lease) = (Vec::new(), Lease::default());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| (StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))?;
            let Ok(data) = frame.into_data() else { continue };
            let size = bytes.len() + data.len();
            if size > LARGEST {
                return Err(too_large());
            } else if size > UNCOUNTED {
                self.pay(&mut lease, data.len()).await;
            } else if bytes.is_empty() && body.is_end_stream() {
                return Ok((data, lease));
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes.into(), lease))
    }

    async fn pay<'b>(&'b self, lease: &mut Lease<'b>, bytes: usize) {
        if lease.overdraft.is_some() {
            return;
        }
        tokio::select! {
            biased;
            Ok(permit) = self.shared.acquire_many(bytes as u32) => match &mut lease.shared {
                Some(held) => held.merge(permit),
                None => lease.shared = Some(permit),
            },
            Ok(permit) = self.overdraft.acquire() => lease.overdraft = Some(permit),
            else => {}
        }
    }
}
