//! Kubeconfigs that kubectl accepts. Each is given to kubectl too.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::network::Network;
use crate::support::{BINARY, Folder, Run, assert_contains, command, run};

const NAME: &str = "api.example.com";
/// The server shows a certificate that is its own authority to a client that asks for this name.
const AUTHORITY_NAME: &str = "authority.example.com";
/// No proxy listens there.
const DEAD_PROXY: &str = "http://127.0.0.1:1";
const INPUT: &str = r#"{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "t"}, "v": "$(ref:configmap/c#k)"}"#;

const MAKE_CERTIFICATES: &str = r#"set -e
new() { name=$1; shift; openssl req -newkey rsa:2048 -nodes -keyout "$name.key" -out "$name.crt" "$@"; }
new ca -x509 -subj /CN=ca -addext subjectAltName=DNS:authority.example.com
new server -x509 -subj /CN=server -addext subjectAltName=DNS:api.example.com -addext basicConstraints=CA:FALSE
new v3 -x509 -subj /CN=v3/O=system:masters -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE
new v1 -subj /CN=v1/O=system:masters
# OpenSSL 3.2 and later make version 1 only on request.
if openssl req -help 2>&1 | grep -q x509v1; then
  new v1 -x509v1 -subj /CN=v1/O=system:masters -CA ca.crt -CAkey ca.key -config /dev/null
else
  openssl x509 -req -in v1.crt -CA ca.crt -CAkey ca.key -out v1.crt
fi"#;

/// Serves CONNECT, and takes every host for loopback. It prints its port, and adds a line to a file for each use.
const PROXY: &str = r#"
import asyncio, sys
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def serve(reader, writer):
    target = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
    print(target, file=open(sys.argv[1], "a"), flush=True)
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target.rsplit(":", 1)[1])
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()
asyncio.run(main())"#;

struct Bench {
    cluster: Cluster,
    folder: Folder,
    proxy: Child,
    /// A kubeconfig's sections that work.
    server: Value,
    token: String,
}

impl Bench {
    fn start() -> Option<Self> {
        let (network, folder) = (Network::new(&[NAME])?, Folder::with(&[("uses", "")]));
        run(command("sh").current_dir(folder.root()).args(["-c", MAKE_CERTIFICATES]), "").ok();
        let shown = |name: &str| format!("--tls-sni-cert-key={0}.crt,{0}.key", folder.path(name));
        let flags = [format!("--client-ca-file={}", folder.path("ca.crt")), shown("ca"), shown("server")];
        let cluster = Cluster::start_in(Some(network), &flags.each_ref().map(|flag| &**flag));
        cluster.kubectl(&["create", "configmap", "c", "--from-literal=k=found"], "").ok();
        let mut python = cluster.command("python3");
        python.args(["-c", PROXY, &folder.path("uses")]).stdout(Stdio::piped()).stderr(Stdio::null());
        let server = json!({
            "server": cluster.setting(".clusters[0].cluster.server"),
            "certificate-authority": cluster.folder.join("certs/apiserver.crt"),
        });
        let token = cluster.setting(".users[0].user.token");
        Some(Self { proxy: python.spawn().unwrap(), cluster, folder, server, token })
    }

    /// The fields of `cluster` are added to those that work, and null takes one out. Gives the file's path.
    fn kubeconfig(&self, cluster: &Value, user: &Value, context: &Value) -> String {
        let merged = |base: &Value, more: &Value| {
            let mut fields = base.as_object().unwrap().clone();
            fields.extend(more.as_object().unwrap().clone());
            fields.retain(|_, value| !value.is_null());
            fields
        };
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": merged(&self.server, cluster)}],
            "users": [{"name": "u", "user": merged(&json!({"token": self.token}), user)}],
            "contexts": [{"name": "c", "context": merged(&json!({"cluster": "c", "user": "u"}), context)}],
        });
        self.folder.write("kubeconfig", kubeconfig.to_string())
    }

    fn with_cluster(&self, cluster: &Value) -> String {
        self.kubeconfig(cluster, &json!({}), &json!({}))
    }

    fn with_user(&self, user: &Value) -> String {
        self.kubeconfig(&json!({}), user, &json!({}))
    }

    fn run(
        &self,
        program: &str,
        arguments: &[&str],
        kubeconfig: &str,
        environment: &[(&str, &str)],
        input: &str,
    ) -> Run {
        let mut command = self.cluster.command(program);
        for name in ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command.env("HOME", self.folder.root()).env("KUBECONFIG", kubeconfig).envs(environment.iter().copied());
        run(command.args(arguments), input)
    }

    /// Asserts that kubectl reads the value, and gives its run and ours.
    #[track_caller]
    fn both(&self, kubeconfig: &str, environment: &[(&str, &str)]) -> (Run, Run) {
        let get = ["get", "-n", "default", "configmap/c", "-o=jsonpath={.data.k}"];
        let kubectl = self.run("kubectl", &get, kubeconfig, environment, "");
        assert_eq!(kubectl.stdout, "found", "kubectl: {}", kubectl.stderr);
        let uses = self.folder.read("uses");
        self.folder.write("uses", "");
        let ours = self.run(BINARY, &["--cluster"], kubeconfig, environment, INPUT);
        assert_eq!(self.folder.read("uses").is_empty(), uses.is_empty(), "only one used the proxy: {ours:?}");
        self.folder.write("uses", "");
        (kubectl, ours)
    }

    #[track_caller]
    fn assert_read(&self, kubeconfig: &str, environment: &[(&str, &str)]) {
        assert_eq!(self.both(kubeconfig, environment).1.json()[0]["v"], "found");
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = self.proxy.kill().and_then(|()| self.proxy.wait());
    }
}

/// One test, so that one server serves all of these.
#[test]
fn what_kubectl_accepts_works_or_names_its_remedy() {
    let Some(mut bench) = Bench::start() else { return };
    let port = BufReader::new(bench.proxy.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    the_systems_authorities_count(&bench);
    a_later_file_gives_the_context(&bench);
    a_token_file_is_trimmed_and_preferred(&bench);
    blank_fields_are_unset(&bench);
    a_plugin_is_skipped_beside_a_token_and_else_is_heard(&bench);
    certificates_that_rustls_refuses_get_a_remedy(&bench);
    proxies_are_chosen_alike(&bench, &format!("127.0.0.1:{port}"));
    a_contexts_namespace_is_used_and_replayed(&bench);
    a_version_that_is_not_served_is_an_error(&bench);
}

fn the_systems_authorities_count(bench: &Bench) {
    let kubeconfig = bench.with_cluster(&json!({"certificate-authority": null}));
    let file = bench.server["certificate-authority"].as_str().unwrap();
    bench.assert_read(&kubeconfig, &[("SSL_CERT_FILE", file)]);
    bench.folder.write("store/0a1b2c3d.0", crate::support::read(file));
    bench.assert_read(&kubeconfig, &[("SSL_CERT_DIR", &bench.folder.path("store"))]);
    bench.run(BINARY, &["--cluster"], &kubeconfig, &[], INPUT).fails(&["certificate"]);
}

fn a_later_file_gives_the_context(bench: &Bench) {
    let kubeconfig = bench.with_user(&json!({}));
    for first in [
        bench.folder.path("absent"),
        bench.folder.write("blank", "current-context: \"\"\n"),
        bench.folder.write("empty", ""),
    ] {
        bench.assert_read(&format!("{first}:{kubeconfig}"), &[]);
    }
}

fn a_token_file_is_trimmed_and_preferred(bench: &Bench) {
    bench.folder.write("token", format!("{}\n", bench.token));
    for token in [json!(null), json!("stale")] {
        bench.assert_read(&bench.with_user(&json!({"tokenFile": "token", "token": token})), &[]);
    }
}

fn blank_fields_are_unset(bench: &Bench) {
    let cluster = json!({"certificate-authority-data": "", "tls-server-name": "", "proxy-url": ""});
    let user = json!({"client-certificate-data": "", "client-key-data": "", "client-key": "", "username": "", "password": "", "tokenFile": ""});
    bench.assert_read(&bench.kubeconfig(&cluster, &user, &json!({"namespace": ""})), &[]);
}

fn a_plugin_is_skipped_beside_a_token_and_else_is_heard(bench: &Bench) {
    let plugin = |command: &str, arguments: &[&str]| json!({"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": command, "args": arguments});
    bench.assert_read(&bench.with_user(&json!({"exec": plugin("not-installed", &[])})), &[]);

    let reply = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": bench.token}});
    let prompt = "Open https://login.example.com/device and enter ABCD-1234";
    let login = plugin("sh", &["-c", "echo \"$0\" >&2; echo \"$1\"", prompt, &reply.to_string()]);
    let (kubectl, ours) = bench.both(&bench.with_user(&json!({"token": null, "exec": login})), &[]);
    for run in [kubectl, ours] {
        assert_contains(&run.stderr, &[prompt]);
        run.ok();
    }
}

fn certificates_that_rustls_refuses_get_a_remedy(bench: &Bench) {
    let as_client = |name: &str| json!({"token": null, "client-certificate": format!("{name}.crt"), "client-key": format!("{name}.key")});
    bench.assert_read(&bench.with_user(&as_client("v3")), &[]);
    bench.both(&bench.with_user(&as_client("v1")), &[]).1.fails(&["X.509 v1", "issue it again"]);

    bench.assert_read(
        &bench.with_cluster(&json!({"tls-server-name": NAME, "certificate-authority": "server.crt"})),
        &[],
    );
    let kubeconfig = bench.with_cluster(&json!({"tls-server-name": AUTHORITY_NAME, "certificate-authority": "ca.crt"}));
    bench.both(&kubeconfig, &[]).1.fails(&["itself a certificate authority", "CA:FALSE"]);
}

fn proxies_are_chosen_alike(bench: &Bench, proxy: &str) {
    bench.assert_read(&bench.with_user(&json!({})), &[("HTTPS_PROXY", DEAD_PROXY)]);

    let server = bench.server["server"].as_str().unwrap().replace("127.0.0.1", NAME);
    let kubeconfig = bench.with_cluster(&json!({"server": server, "certificate-authority": "server.crt"}));
    for exempt in ["", "other.example.com,", "ample.com", "example.com:1"] {
        bench.assert_read(&kubeconfig, &[("HTTPS_PROXY", proxy), ("NO_PROXY", exempt)]);
    }
    for exempt in ["example.com", "other.test, .example.com,", "*.example.com", "*", &server["https://".len()..]] {
        bench.assert_read(&kubeconfig, &[("https_proxy", DEAD_PROXY), ("no_proxy", exempt)]);
    }
    let kubeconfig = bench.with_cluster(&json!({"proxy-url": format!("http://{proxy}")}));
    bench.assert_read(&kubeconfig, &[("HTTPS_PROXY", DEAD_PROXY), ("NO_PROXY", "*")]);
}

fn a_contexts_namespace_is_used_and_replayed(bench: &Bench) {
    let kubeconfig = bench.kubeconfig(&json!({}), &json!({}), &json!({"namespace": "shop"}));
    let create = ["create", "-f", "-", "--dry-run=client", "-o=jsonpath={.metadata.namespace}"];
    let unplaced = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#;
    assert_eq!(bench.run("kubectl", &create, &kubeconfig, &[], unplaced).ok(), "shop");
    bench.cluster.kubectl(&["create", "namespace", "shop"], "").ok();
    bench.cluster.kubectl(&["create", "configmap", "c", "-n", "shop", "--from-literal=k=of-shop"], "").ok();
    let recording = bench.folder.path("recording.yaml");
    let read = |flags: &[&str]| bench.run(BINARY, flags, &kubeconfig, &[], INPUT).json()[0]["v"].take();
    assert_eq!(read(&["--cluster", "--record", &recording]), "of-shop");
    assert_eq!(read(&["--fixtures", &recording]), "of-shop");
    assert_eq!(read(&["--cluster", "-n", "default"]), "found");

    bench.folder.write("chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}");
    bench.folder.write("chart/templates/a.yaml", unplaced.replace(r#""a""#, r#""a-{{ .Release.Namespace }}""#));
    let build = ["--cluster", "--build", &bench.folder.path("chart")];
    assert!(bench.run(BINARY, &build, &kubeconfig, &[], "").ok().contains("a-shop"));
}

fn a_version_that_is_not_served_is_an_error(bench: &Bench) {
    let (kubeconfig, old) = (
        bench.with_user(&json!({})),
        r#"{"apiVersion": "batch/v1beta1", "kind": "CronJob", "metadata": {"name": "a"}}"#,
    );
    bench.run("kubectl", &["get", "-f", "-"], &kubeconfig, &[], old).fails(&["no matches for kind"]);
    bench.run(BINARY, &["diff", "--cluster"], &kubeconfig, &[], old).fails(&["batch/v1beta1"]);
    let reference = INPUT.replace("configmap/c#k", "cronjob.v1beta1.batch/a#/spec/schedule | default 1");
    bench.run(BINARY, &["--cluster"], &kubeconfig, &[], &reference).fails(&["v1beta1"]);
}
