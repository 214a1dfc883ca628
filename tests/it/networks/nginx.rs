//! nginx on a free loopback port, with a certificate from an authority that is made for the test.

use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::bridge::{Bridge, eventually};

pub struct Nginx {
    pub port: u16,
    _process: Child,
}

/// Writes `authority.pem`, `server.pem` and `server.key` beside the config, once.
pub fn make_certificates(bridge: &Bridge) {
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let script = format!(
        "[ -e server.pem ] || {{ {make} -subj /CN=Authority -keyout authority.key -out authority.pem &&
         {make} -subj /CN=Server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:crew.example.com; }}"
    );
    let made = std::process::Command::new("sh").args(["-c", &script]).current_dir(bridge.path("")).output().unwrap();
    assert!(made.status.success(), "{made:?}");
}

impl Nginx {
    /// In `block`, `listen 443` gets the free port, and `CERTIFICATE` the two lines that name the certificate.
    pub async fn start(bridge: &Bridge, block: &str) -> Self {
        make_certificates(bridge);
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port();
        let block = block.replace("listen 443", &format!("listen 127.0.0.1:{port}"));
        let block = block.replace("CERTIFICATE", "ssl_certificate server.pem; ssl_certificate_key server.key;");
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let name = format!("nginx-{port}.conf");
        bridge.write(&name, &format!("daemon off; master_process off; pid {port}.pid; events {{}} http {{ access_log off; {folders} {block} }}"));
        let mut command = Command::new("nginx");
        let _process = command
            .args(["-e", "stderr", "-c", &name, "-p"])
            .arg(bridge.path(""))
            .kill_on_drop(true)
            .spawn()
            .expect("nginx must be on PATH");
        eventually("nginx", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        Self { port, _process }
    }
}
