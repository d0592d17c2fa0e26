//! Where credentials go. A server on loopback notes what it is sent, by kubectl and by us.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::{BINARY, Folder, Run, command, json_values, run};

const INPUT: &str = r#"{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "t"}, "v": "$(ref:configmap/c#k)"}"#;

/// Listens once without TLS and twice with it, and prints the addresses. `/gateway` redirects to the file `location`.
const SERVER: &str = r#"
import http.server, json, ssl, threading
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        sent = {key.lower(): value for key, value in self.headers.items() if key.lower().startswith(("auth", "impersonate"))}
        print(json.dumps({"port": self.server.server_port, "sent": sent}), file=open("requests", "a"), flush=True)
        body = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "namespace": "default"}, "data": {"k": "found"}})
        self.send_response(307 if self.path.startswith("/gateway/api") else 200)
        self.send_header("Location", open("location").read())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())
    do_POST = do_GET
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("tls.crt", "tls.key")
for scheme in ["http", "https", "https"]:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if scheme == "https":
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever).start()
    print(f"{scheme}://127.0.0.1:{server.server_port}", flush=True)
threading.Event().wait()"#;

struct Servers {
    folder: Folder,
    child: Child,
    plain: String,
    secure: String,
    other: String,
}

impl Servers {
    fn start() -> Self {
        let folder = Folder::with(&[("location", "/"), ("token", "from-file")]);
        let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=s -keyout tls.key -out tls.crt \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        run(command("openssl").current_dir(folder.root()).args(request.split_whitespace()), "").ok();
        let mut python = command("python3");
        python.current_dir(folder.root()).args(["-c", SERVER]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = python.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let [plain, secure, other] = [(); 3].map(|()| lines.next().unwrap().unwrap());
        Self { folder, child, plain, secure, other }
    }

    /// Gives the run, and the requests that it made.
    fn ask(&self, program: &str, server: &str, user: &Value) -> (Run, Vec<Value>) {
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "c",
            "clusters": [{"name": "c", "cluster": {"server": server, "certificate-authority": "tls.crt"}}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        });
        self.folder.write("kubeconfig", kubeconfig.to_string());
        self.folder.write("requests", "");
        let mut client = command(program);
        client.current_dir(self.folder.root()).env("HOME", self.folder.root()).args(["--kubeconfig", "kubeconfig"]);
        if program == "kubectl" {
            client.args(["get", "--raw", "/api/v1/namespaces/default/configmaps/c"]);
        }
        (run(&mut client, INPUT), json_values(&self.folder.read("requests")))
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn oidc_user(issuer: &str, expiry: u64) -> Value {
    let token = format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()));
    let config = json!({"idp-issuer-url": issuer, "client-id": "a", "client-secret": "b", "id-token": token, "refresh-token": "once"});
    json!({"auth-provider": {"name": "oidc", "config": config}})
}

#[test]
fn the_same_credentials_are_sent_as_by_kubectl_and_none_without_tls() {
    let servers = Servers::start();
    let version = "client.authentication.k8s.io/v1";
    let reply = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "from-plugin"}});
    let arguments = json!(["-c", "touch ran; echo \"$0\"", reply.to_string()]);
    for user in [
        json!({"token": "inline"}),
        json!({"tokenFile": "token"}),
        json!({"username": "me", "password": "hunter2"}),
        json!({"token": "inline", "as": "other", "as-groups": ["team"]}),
        oidc_user(&servers.other, 4_000_000_000),
        json!({"exec": {"apiVersion": version, "interactiveMode": "Never", "command": "sh", "args": arguments}}),
    ] {
        for server in [&servers.plain, &servers.secure] {
            let [(_, theirs), (run, ours)] = ["kubectl", BINARY].map(|program| servers.ask(program, server, &user));
            assert_eq!(run.json()[0]["v"], "found");
            assert_eq!(ours, theirs, "{server} {user}");
            assert_eq!(ours[0]["sent"].get("authorization").is_some(), *server == servers.secure);
            assert!(*server == servers.secure || !servers.folder.root().join("ran").exists());
        }
    }
}

#[test]
fn a_redirect_is_followed_only_within_the_server() {
    let servers = Servers::start();
    let ask = |location: &str| {
        servers.folder.write("location", location);
        servers.ask(BINARY, &format!("{}/gateway", servers.secure), &json!({"token": "inline"}))
    };
    for location in ["/moved?a=b", &format!("{}/moved", servers.secure), &format!("{}/moved", &servers.secure[6..])] {
        let (run, requests) = ask(location);
        assert_eq!(run.json()[0]["v"], "found");
        assert_eq!(requests, [requests[0].clone(), requests[0].clone()]);
    }
    for server in [&servers.plain, &servers.other, &servers.secure.replace("https", "http")] {
        let (run, requests) = ask(&format!("{server}/login?state=hunter2"));
        assert!(!run.fails(&[&format!("{server}/login")]).contains("hunter2"));
        assert_eq!(requests.len(), 1);
    }
    let (run, requests) = ask("again");
    run.fails(&["more than 10 times"]);
    assert_eq!(requests.len(), 11);
}

#[test]
fn an_oidc_refresh_token_is_never_spent() {
    let servers = Servers::start();
    let (run, requests) = servers.ask(BINARY, &servers.secure, &oidc_user(&servers.other, 1));
    run.fails(&["has expired", "run kubectl once"]);
    assert_eq!(requests, Vec::<Value>::new());
}
