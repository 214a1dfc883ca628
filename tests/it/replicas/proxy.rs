//! A loopback TCP proxy that stands for the network between one replica and a server.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    Working,
    /// Connections are closed, as by a server that has stopped.
    Closed,
    /// Nothing passes, not even the end of a connection.
    Silent,
}

struct Shared {
    network: watch::Sender<Network>,
    /// What one connection must send, in order, for the network to go silent.
    tripwire: Mutex<Vec<&'static str>>,
    /// Everything that the replica has sent.
    said: Mutex<String>,
}

pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn to(server: &Url) -> Self {
        let server = server.socket_addrs(|| Some(5432)).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let network = watch::Sender::new(Network::Working);
        let shared = Arc::new(Shared { network, tripwire: Mutex::default(), said: Mutex::default() });
        let for_task = shared.clone();
        let accept = async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(for_task.clone().carry(client, TcpStream::connect(&server[..]).await.unwrap()));
            }
        };
        Self { port, shared, _task: AbortOnDropHandle::new(tokio::spawn(accept)) }
    }

    pub fn in_front_of(&self, server: &Url) -> Url {
        let mut url = server.clone();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(self.port)).unwrap();
        url
    }

    pub fn set(&self, network: Network) {
        self.shared.network.send_replace(network);
    }

    /// Goes silent, once, right after one connection has sent all of these.
    pub fn fall_silent_after(&self, texts: &[&'static str]) {
        *self.shared.tripwire.lock().unwrap() = texts.into();
    }

    pub async fn fallen_silent(&self) {
        crate::bridge::eventually("the tripwire", async || {
            (*self.shared.network.borrow() == Network::Silent).then_some(())
        })
        .await;
    }

    /// How often the replica has sent this.
    pub fn count(&self, text: &str) -> usize {
        self.shared.said.lock().unwrap().matches(text).count()
    }
}

impl Shared {
    async fn carry(self: Arc<Self>, mut client: TcpStream, mut server: TcpStream) {
        [&client, &server].iter().for_each(|stream| drop(stream.set_nodelay(true)));
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        let (mut network, mut passed) = (self.network.subscribe(), 0);
        tokio::select! {
            biased;
            _ = network.wait_for(|network| *network == Network::Closed) => {}
            () = self.pump(from_client, to_server, |bytes| self.overhear(bytes, &mut passed)) => {}
            () = self.pump(from_server, to_client, |_| ()) => {}
        }
    }

    async fn pump(&self, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, mut overhear: impl FnMut(&[u8])) {
        let (mut network, mut buffer) = (self.network.subscribe(), vec![0; 1 << 16]);
        loop {
            let length = from.read(&mut buffer).await.unwrap_or(0);
            drop(network.wait_for(|network| *network == Network::Working).await);
            overhear(&buffer[..length]);
            if length == 0 || to.write_all(&buffer[..length]).await.is_err() {
                return;
            }
        }
    }

    /// `passed` is how much of the tripwire this connection has sent.
    fn overhear(&self, bytes: &[u8], passed: &mut usize) {
        let (text, mut tripwire) = (String::from_utf8_lossy(bytes), self.tripwire.lock().unwrap());
        self.said.lock().unwrap().push_str(&text);
        if tripwire.get(*passed).is_some_and(|next| text.contains(next)) {
            *passed += 1;
            if *passed == tripwire.len() {
                tripwire.clear();
                self.network.send_replace(Network::Silent);
            }
        }
    }
}
