//! Keeps the bodies of requests that are slow or have stalled from using up memory.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::http::Request;
use futures::{TryStreamExt, stream};
use hyper::body::Incoming;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::wire::header_text;

/// A body must bring this much within its patience. One that is no larger never waits for a place.
const STEP_BYTES: usize = 16 * 1024;
const PATIENCE: Duration = Duration::from_secs(30);
/// The same, while another waits for its place.
const PATIENCE_WHEN_FULL: Duration = Duration::from_secs(1);
const PLACES: usize = 8;

/// Files may take long to come, so they have places apart from other bodies.
#[derive(Default)]
pub struct Bodies {
    of_files: Arc<Places>,
    of_others: Arc<Places>,
}

/// For large bodies. The rest wait unread.
struct Places {
    places: Arc<Semaphore>,
    waiting: TaskTracker,
}

impl Default for Places {
    fn default() -> Self {
        Self { places: Arc::new(Semaphore::new(PLACES)), waiting: TaskTracker::new() }
    }
}

impl Bodies {
    pub fn watch(&self, request: Request<Incoming>) -> Request<Body> {
        let is_form = header_text(request.headers(), "content-type").starts_with("multipart/");
        let all = if is_form || request.uri().path().ends_with("/files") { &self.of_files } else { &self.of_others };
        request.map(|body| {
            if body.is_end_stream() {
                return Body::empty();
            }
            let pieces = Body::new(body).into_data_stream();
            let reading = Reading { all: all.clone(), pieces, place: None, bytes: 0, waited: Duration::ZERO };
            Body::from_stream(stream::try_unfold(reading, async |mut reading| {
                io::Result::Ok(reading.next().await?.map(|piece| (piece, reading)))
            }))
        })
    }
}

struct Reading {
    all: Arc<Places>,
    pieces: BodyDataStream,
    place: Option<OwnedSemaphorePermit>,
    bytes: usize,
    /// For the sender, since its last whole step.
    waited: Duration,
}

impl Reading {
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        let announced = HttpBody::size_hint(&self.pieces).lower() as usize;
        if self.bytes.max(announced) > STEP_BYTES && self.place.is_none() && !self.pieces.is_end_stream() {
            self.place = self.all.waiting.track_future(self.all.places.clone().acquire_owned()).await.ok();
        }
        loop {
            let began = tokio::time::Instant::now();
            let read = timeout(PATIENCE_WHEN_FULL, self.pieces.try_next()).await;
            self.waited += began.elapsed();
            let piece = read.ok().transpose().map_err(io::Error::other)?;
            let before = self.bytes;
            self.bytes += piece.iter().flatten().map(Bytes::len).sum::<usize>();
            if self.bytes / STEP_BYTES > before / STEP_BYTES || matches!(piece, Some(None)) {
                self.waited = Duration::ZERO;
            }
            let is_in_the_way = self.place.is_some() && !self.all.waiting.is_empty();
            if self.waited >= if is_in_the_way { PATIENCE_WHEN_FULL } else { PATIENCE } {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "the body came too slowly"));
            } else if let Some(piece) = piece {
                return Ok(piece);
            }
        }
    }
}
