//! A proxy that speaks SOCKS5 and HTTP's CONNECT. Whatever host it is asked for, it connects to that port on loopback.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub struct Proxy {
    pub address: SocketAddr,
    asked_for: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), asked_for: Arc::default() };
        let asked_for = proxy.asked_for.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, asked_for.clone()));
            }
        });
        proxy
    }

    /// Each as `host:port`.
    pub fn asked_for(&self) -> Vec<String> {
        self.asked_for.lock().unwrap().clone()
    }
}

async fn take(client: &mut TcpStream, count: u8) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn relay(mut client: TcpStream, asked_for: Arc<Mutex<Vec<String>>>) -> io::Result<()> {
    let mut head = take(&mut client, 2).await?;
    let target = if head[0] == 5 {
        take(&mut client, head[1]).await?;
        client.write_all(&[5, 0]).await?;
        let host = if take(&mut client, 4).await?[3] == 1 {
            Vec::from_iter(take(&mut client, 4).await?.iter().map(u8::to_string)).join(".")
        } else {
            let length = client.read_u8().await?;
            String::from_utf8(take(&mut client, length).await?).unwrap()
        };
        let port = client.read_u16().await?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        format!("{host}:{port}")
    } else {
        while !head.ends_with(b"\r\n\r\n") {
            head.push(client.read_u8().await?);
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        String::from_utf8(head).unwrap().split(' ').nth(1).unwrap().to_owned()
    };
    asked_for.lock().unwrap().push(target.clone());
    let mut server = TcpStream::connect(format!("127.0.0.1:{}", target.rsplit(':').next().unwrap())).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
