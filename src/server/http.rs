//! Serves HTTP, and keeps connections that say nothing from using up the file descriptors.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::bodies::Bodies;

/// For a request's headers, and between two requests.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// The same, while every place is taken.
const SILENCE_WHEN_FULL: Duration = Duration::from_secs(1);
/// For each connection. It also bounds a request's address and headers.
const BUFFER_BYTES: usize = 32 * 1024;

struct Connections {
    routes: TowerToHyperService<Router>,
    open: TaskTracker,
    /// The other descriptors are for the database, the platforms and agents' pipes.
    most: usize,
    full: Notify,
    bodies: Bodies,
    stopping: CancellationToken,
}

/// Returns once `stopping` is cancelled and the requests under way are answered.
pub async fn serve(mut listener: TcpListener, routes: Router, stopping: CancellationToken) {
    let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft.min(1 << 20) as usize);
    let (routes, most) = (TowerToHyperService::new(routes), descriptors - (descriptors / 4).min(1024));
    let all = Arc::new(Connections {
        routes,
        open: TaskTracker::new(),
        most,
        full: Notify::new(),
        bodies: Bodies::default(),
        stopping,
    });
    let accept = async {
        loop {
            while all.open.len() >= all.most {
                all.full.notify_waiters();
                sleep(SILENCE_WHEN_FULL / 10).await;
            }
            let (stream, _) = Listener::accept(&mut listener).await;
            all.open.spawn(all.clone().serve_one(stream));
        }
    };
    all.stopping.run_until_cancelled::<_>(accept).await;
    drop(listener);
    all.open.close();
    all.open.wait().await;
}

impl Connections {
    async fn serve_one(self: Arc<Self>, stream: TcpStream) {
        drop(stream.set_nodelay(true));
        let (opened, has_asked) = (Instant::now(), AtomicBool::new(false));
        let answer = service_fn(|request: Request<Incoming>| {
            has_asked.store(true, Ordering::Relaxed);
            let answer =
                (!self.is_crowded() || !is_wait(&request)).then(|| self.routes.call(self.bodies.watch(request)));
            async move {
                match answer {
                    Some(answer) => answer.await,
                    None => Ok(crowded()),
                }
            }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE).max_buf_size(BUFFER_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), answer));
        let must_go = async {
            loop {
                self.full.notified().await;
                if opened.elapsed() > SILENCE_WHEN_FULL {
                    break;
                }
            }
        };
        tokio::select! {
            _ = &mut connection => return,
            _ = self.stopping.run_until_cancelled(must_go) => {}
        }
        // This closes it at once if it is idle, and otherwise after its answer.
        if has_asked.load(Ordering::Relaxed) {
            connection.as_mut().graceful_shutdown();
            drop(connection.await);
        }
    }

    /// The last tenth of the places is kept for calls that end at once.
    fn is_crowded(&self) -> bool {
        self.open.len() > self.most - self.most / 10
    }
}

fn is_wait(request: &Request<Incoming>) -> bool {
    let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let path = request.uri().path();
    path == "/mcp" || path.ends_with("/changes") || query.any(|(name, value)| name == "wait" && value != "0")
}

fn crowded() -> Response {
    let detail =
        "The bridge is near its limit of open files, and takes no new waits. Try again shortly, or raise `ulimit -n`.";
    (
        [(header::CONNECTION, "close"), (header::RETRY_AFTER, "1")],
        crate::wire::Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail),
    )
        .into_response()
}
