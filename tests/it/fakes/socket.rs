//! A loopback port that can go down, cutting every connection, and come back.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll};

use axum::Router;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard, WaitForCancellationFutureOwned};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub struct Socket {
    /// Bound but never listening, so that no other test gets the port during an outage.
    placeholder: TcpSocket,
    serving: Mutex<Option<(DropGuard, TaskTracker)>>,
}

impl Socket {
    pub fn reserve() -> Self {
        let placeholder = TcpSocket::new_v4().unwrap();
        placeholder.set_reuseaddr(true).unwrap();
        placeholder.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        placeholder.set_reuseport(true).unwrap();
        Self { placeholder, serving: Mutex::new(None) }
    }

    pub fn address(&self) -> SocketAddr {
        self.placeholder.local_addr().unwrap()
    }

    pub fn serve(&self, router: Router) {
        self.serving.lock().unwrap().get_or_insert_with(|| {
            let socket = TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).unwrap();
            socket.set_reuseport(true).unwrap();
            socket.bind(self.address()).unwrap();
            let (cut, open) = (CancellationToken::new(), TaskTracker::new());
            let door = Door { listener: socket.listen(4096).unwrap(), cut: cut.clone(), open: open.clone() };
            open.spawn(cut.clone().run_until_cancelled_owned(axum::serve(door, router).into_future()));
            (cut.drop_guard(), open)
        });
    }

    /// Returns once the listener and all connections are closed.
    pub async fn stop(&self) {
        let Some((cut, open)) = self.serving.lock().unwrap().take() else { return };
        drop(cut);
        open.close();
        open.wait().await;
    }
}

struct Door {
    listener: TcpListener,
    cut: CancellationToken,
    open: TaskTracker,
}

impl axum::serve::Listener for Door {
    type Io = Line;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Line, SocketAddr) {
        let (stream, peer) = axum::serve::Listener::accept(&mut self.listener).await;
        // This fails only when the peer has already gone.
        stream.set_nodelay(true).ok();
        (Line { stream, cut: Box::pin(self.cut.clone().cancelled_owned()), _open: self.open.token() }, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

/// A connection whose reads fail once it is cut.
struct Line {
    stream: TcpStream,
    cut: Pin<Box<WaitForCancellationFutureOwned>>,
    _open: TaskTrackerToken,
}

impl AsyncRead for Line {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match self.cut.as_mut().poll(cx) {
            Poll::Ready(()) => Poll::Ready(Err(io::ErrorKind::ConnectionReset.into())),
            Poll::Pending => Pin::new(&mut self.stream).poll_read(cx, buffer),
        }
    }
}

impl AsyncWrite for Line {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
