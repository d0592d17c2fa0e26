//! An HTTP proxy on loopback that spoils some of a real server's replies.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use crate::support::cluster::Cluster;
use crate::support::command;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// A `Status` with this code, as the API server sends it.
    Status(u16),
    /// 429, with this many seconds in `Retry-After`.
    Throttle(u32),
    /// A web server's page with this code.
    Page(u16),
    Reset,
    /// Half of the real body, after the whole body's length.
    Truncate,
    /// Half of the real body, with no length to tell that by.
    TruncateSilently,
    Hang,
    Endless,
}

/// `kubectl proxy`, which adds TLS and credentials.
pub struct Upstream {
    child: Child,
    address: String,
}

impl Upstream {
    pub fn to(cluster: &Cluster) -> Self {
        let mut kubectl = command("kubectl");
        kubectl.args(["--kubeconfig", &cluster.kubeconfig(), "proxy", "--port=0", "--address=127.0.0.1"]);
        let mut upstream = Self { child: kubectl.stdout(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let mut line = String::new();
        BufReader::new(upstream.child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let port: u16 = line.trim().rsplit(':').next().unwrap().parse().expect("kubectl proxy names its port");
        upstream.address = format!("127.0.0.1:{port}");
        upstream
    }

    /// Starts a proxy in front. `choose` gets each request's URL, and how often that URL came before.
    pub fn behind(&self, choose: impl Fn(&str, usize) -> Option<Fault> + Send + Sync + 'static) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let shared = Arc::new((self.address.clone(), proxy.seen.clone(), choose));
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(client, &shared.0, &shared.1, &shared.2));
            }
        });
        proxy
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub struct Proxy {
    pub url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn requests(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

/// Answers one request, then closes the connection.
fn serve(
    mut client: TcpStream,
    upstream: &str,
    seen: &Mutex<Vec<String>>,
    choose: &dyn Fn(&str, usize) -> Option<Fault>,
) -> io::Result<()> {
    // The request's last byte stays unread until needed: closing with unread data sends a reset.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r") {
        let mut byte = [0];
        client.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let head = String::from_utf8(head).unwrap();
    let url = head.split(' ').nth(1).unwrap();
    let fault = {
        let mut seen = seen.lock().unwrap();
        let earlier = seen.iter().filter(|other| *other == url).count();
        seen.push(url.to_owned());
        choose(url, earlier)
    };
    if !matches!(fault, Some(Fault::Reset)) {
        client.read_exact(&mut [0])?;
    }
    let status = |code| format!(r#"{{"kind":"Status","apiVersion":"v1","message":"injected","code":{code}}}"#);
    let reply = |code, headers: &str, body: &str| {
        format!("HTTP/1.1 {code} Fault\r\nConnection: close\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
    };
    let reply = match fault {
        Some(Fault::Status(code)) => reply(code, "", &status(code)),
        Some(Fault::Throttle(seconds)) => reply(429, &format!("Retry-After: {seconds}\r\n"), &status(429)),
        Some(Fault::Page(code)) => reply(code, "", "<html>nothing here</html>"),
        Some(Fault::Reset) => return Ok(()),
        Some(Fault::Hang) => return client.read_to_end(&mut Vec::new()).map(drop),
        Some(Fault::Endless) => {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            loop {
                client.write_all(&[b' '; 1 << 14])?;
            }
        }
        Some(Fault::Truncate | Fault::TruncateSilently) | None => {
            let (code, body) = forward(upstream, url)?;
            let half = &body[..body.floor_char_boundary(body.len() / 2)];
            match fault {
                Some(Fault::Truncate) => reply(code, "", &body).replace(&body, half),
                Some(_) => format!("HTTP/1.1 {code} Fault\r\n\r\n{half}"),
                None => reply(code, "", &body),
            }
        }
    };
    client.write_all(reply.as_bytes())
}

/// Asks in HTTP/1.0, so that the body comes in one piece.
fn forward(upstream: &str, url: &str) -> io::Result<(u16, String)> {
    let mut server = TcpStream::connect(upstream)?;
    write!(server, "GET {url} HTTP/1.0\r\nHost: {upstream}\r\nAccept: application/json\r\n\r\n")?;
    let reply = io::read_to_string(server)?;
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    Ok((head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned()))
}
