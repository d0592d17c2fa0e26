//! A failing cluster gives the right output or none.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::proxy::{Fault, Upstream};
use crate::support::{BINARY, Folder, Run, assert_contains, command, config, run};

const INPUT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:
  host: $(ref:configmap/settings#host | default \"fallback\")\n";
const EARLIER_RECORDING: &str = "# an earlier recording\n";
const PATIENT: &str = "60s";

/// A namespace that holds the ConfigMap which `INPUT` refers to.
struct Scene {
    cluster: Cluster,
    folder: Folder,
    namespace: &'static str,
}

impl Scene {
    fn new(namespace: &'static str) -> Self {
        let cluster = Cluster::shared();
        cluster.kubectl(&["create", "namespace", namespace], "").ok();
        cluster.kubectl(&["create", "configmap", "-n", namespace, "settings", "--from-literal=host=real"], "").ok();
        Self { cluster, folder: Folder::with(&[("input.yaml", INPUT)]), namespace }
    }

    fn use_server(&self, cluster: Value, user: Value) {
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        self.folder.write("kubeconfig", kubeconfig.to_string());
    }

    fn use_proxy(&self, url: &str) {
        self.use_server(json!({"server": url}), json!({}));
    }

    /// The real server's entry, and the administrator's token.
    fn real_access(&self) -> (Value, String) {
        let view =
            self.cluster.kubectl(&["config", "view", "--minify", "--flatten", "-o", "json"], "").json().remove(0);
        (view["clusters"][0]["cluster"].clone(), view["users"][0]["user"]["token"].as_str().unwrap().to_owned())
    }

    fn use_plugin(&self, script: &str) {
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]});
        self.use_server(self.real_access().0, json!({"exec": exec}));
    }

    /// Also asserts that a failure leaves the earlier recording alone, and that a success replaces it.
    fn render(&self, timeout: &str, flags: &[&str]) -> Run {
        self.folder.write("recording.yaml", EARLIER_RECORDING);
        let mut watched = command("timeout");
        watched.current_dir(self.folder.root()).args(["120", BINARY, "--kubeconfig", "kubeconfig", "input.yaml"]);
        watched.args(["-n", self.namespace, "--record", "recording.yaml", "--timeout", timeout]).args(flags);
        let outcome = run(&mut watched, "");
        assert_eq!(self.folder.read("recording.yaml") == EARLIER_RECORDING, outcome.code != 0, "{outcome:?}");
        outcome
    }
}

#[test]
fn passing_faults_are_retried() {
    use Fault::*;
    let scene = Scene::new("faults-passing");
    let upstream = Upstream::to(&scene.cluster);
    for fault in [Throttle(1), Status(500), Status(503), Page(502), Page(200), Reset, Truncate, TruncateSilently] {
        let proxy = upstream.behind(move |_, earlier| (earlier < 2).then_some(fault));
        scene.use_proxy(&proxy.url);
        assert_contains(&scene.render(PATIENT, &[]).ok(), &["host: real"]);
        assert_eq!(proxy.requests().len(), 3, "{fault:?}");
    }
}

#[test]
fn lasting_faults_fail_and_take_no_default() {
    let scene = Scene::new("faults-lasting");
    let upstream = Upstream::to(&scene.cluster);
    for (fault, cause) in [
        (Fault::Throttle(1), "429"),
        (Fault::Status(500), "500"),
        (Fault::Status(503), "503"),
        (Fault::Reset, "broke"),
        (Fault::Truncate, "cut short"),
        (Fault::TruncateSilently, "cut short"),
        (Fault::Page(200), "not JSON"),
        (Fault::Hang, "timed out"),
    ] {
        scene.use_proxy(&upstream.behind(move |_, _| Some(fault)).url);
        scene.render("2s", &[]).fails(&[cause]);
    }
}

#[test]
fn final_answers_are_not_retried() {
    let scene = Scene::new("faults-final");
    let upstream = Upstream::to(&scene.cluster);
    for (fault, cause) in [
        (Fault::Status(401), "401"),
        (Fault::Status(403), "forbidden"),
        (Fault::Status(200), "not that object"),
        (Fault::Page(404), "404"),
        (Fault::Throttle(3600), "429"),
        (Fault::Endless, "larger than 64 MiB"),
    ] {
        let proxy = upstream.behind(move |_, _| Some(fault));
        scene.use_proxy(&proxy.url);
        scene.render(PATIENT, &[]).fails(&[cause]);
        assert_eq!(proxy.requests().len(), 1, "{fault:?}");
    }
    scene.use_proxy(&upstream.behind(|_, _| Some(Fault::Status(404))).url);
    assert_contains(&scene.render(PATIENT, &[]).ok(), &["fallback"]);
}

#[test]
fn a_list_starts_over_when_its_token_expires() {
    let scene = Scene::new("faults-list");
    let part = |index| {
        let metadata = json!({"name": format!("part-{index:03}"), "labels": {"role": "part"}});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ids": format!("[{index}]")}})
            .to_string()
    };
    scene.cluster.kubectl(&["create", "-n", scene.namespace, "-f", "-"], &(0..251).map(part).collect::<String>()).ok();
    let entry = "{name: IDS, default: none, overrideStrategy: merge, \
        valueFrom: {configMapKeyRef: {matchLabels: {role: part}, key: ids, type: json}}}";
    scene.folder.write("config.yaml", config(&format!("{{resolve: {{env: [{entry}]}}}}")));
    scene
        .folder
        .write("input.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nids: $(ref:IDS)\n");
    let (upstream, flags) = (Upstream::to(&scene.cluster), ["-c", "config.yaml", "-o", "json"]);

    let has_expired = std::sync::atomic::AtomicBool::new(false);
    let proxy = upstream.behind(move |url, _| {
        (url.contains("continue=") && !has_expired.swap(true, std::sync::atomic::Ordering::Relaxed))
            .then_some(Fault::Status(410))
    });
    scene.use_proxy(&proxy.url);
    assert_eq!(scene.render(PATIENT, &flags).json()[0]["ids"], json!((0..251).collect::<Vec<_>>()));
    assert_eq!(proxy.requests().iter().filter(|url| url.contains("continue=")).count(), 2);

    scene.use_proxy(&upstream.behind(|url, _| url.contains("continue=").then_some(Fault::Status(410))).url);
    scene.render(PATIENT, &flags).fails(&["410"]);
}

#[test]
fn an_untrusted_certificate_fails() {
    let scene = Scene::new("faults-tls");
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout other.key -out other.crt";
    run(command("openssl").current_dir(scene.folder.root()).args(request.split(' ')), "").ok();
    let (real, token) = scene.real_access();
    let server = json!({"server": real["server"], "certificate-authority": scene.folder.path("other.crt")});
    scene.use_server(server, json!({"token": token}));
    scene.render(PATIENT, &[]).fails(&["TLS", "certificate"]);
}

/// A front end that keeps to FIPS has no X25519. OpenSSL plays one here, and serves the real server's reply.
#[test]
fn a_server_without_x25519_is_read() {
    let scene = Scene::new("faults-curve");
    let path = "api/v1/namespaces/faults-curve/configmaps/settings";
    scene.folder.write(path, scene.cluster.kubectl(&["get", "--raw", &format!("/{path}")], "").ok());
    let openssl = |arguments: &str| {
        let mut openssl = command("openssl");
        openssl.current_dir(scene.folder.root()).args(arguments.split(' '));
        openssl
    };
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=front -keyout key.pem -out cert.pem";
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    run(&mut openssl(&format!("{request} {extensions}")), "").ok();
    for curve in ["P-256", "P-384"] {
        let serve = format!("s_server -WWW -accept 127.0.0.1:0 -key key.pem -cert cert.pem -groups {curve}");
        let mut server = openssl(&serve).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
        let url = lines.find_map(|line| Some(format!("https://{}", line.strip_prefix("ACCEPT ")?)));
        scene.use_server(json!({"server": url, "certificate-authority": scene.folder.path("cert.pem")}), json!({}));
        let outcome = scene.render(PATIENT, &[]);
        server.kill().and_then(|()| server.wait()).unwrap();
        assert_contains(&outcome.ok(), &["host: real"]);
    }
}

#[test]
fn a_token_with_a_line_break_is_refused_and_not_shown() {
    let scene = Scene::new("faults-token");
    let (server, token) = scene.real_access();
    let broken = format!("{token}\n");
    let reply = json!({"kind": "ExecCredential", "status": {"token": broken}}).to_string();
    for user in [
        json!({"token": broken}),
        json!({"tokenFile": scene.folder.write("two-lines", broken.repeat(2))}),
        json!({"exec": {"command": "cat", "args": [scene.folder.write("reply", reply)]}}),
        json!({"auth-provider": {"name": "gcp", "config": {"id-token": broken}}}),
    ] {
        scene.use_server(server.clone(), user);
        let stderr = scene.render(PATIENT, &[]).fails(&["token", "line break"]);
        assert!(!stderr.contains(&token) && !stderr.contains("panicked"), "{stderr}");
    }
}

#[test]
fn an_unusable_proxy_is_blamed_and_its_password_is_not_shown() {
    let scene = Scene::new("faults-proxy");
    let (mut server, token) = scene.real_access();
    for (scheme, cause) in [("ftp", "the proxy's address must start with"), ("http", "through a proxy")] {
        server["proxy-url"] = json!(format!("{scheme}://user:open-sesame@127.0.0.1:1"));
        scene.use_server(server.clone(), json!({"token": token}));
        let stderr = scene.render(PATIENT, &[]).fails(&[cause]);
        assert!(!stderr.contains("open-sesame"), "{stderr}");
    }
}

#[test]
fn a_credential_plugin_runs_once_under_the_deadline_and_its_token_is_not_shown() {
    let scene = Scene::new("faults-plugin");
    let token = scene.real_access().1;
    let print = format!("echo '{}'", json!({"kind": "ExecCredential", "status": {"token": token}}));
    scene.use_plugin(&format!("echo ran >>runs; {print}"));
    assert_contains(&scene.render(PATIENT, &[]).ok(), &["host: real"]);
    assert_eq!(scene.folder.read("runs"), "ran\n");

    for (script, timeout, cause) in [
        ("exec sleep 600".to_owned(), "2s", "timed out"),
        (format!("{print}; echo session expired >&2; exit 7"), PATIENT, "session expired"),
        (format!("echo rejected: Bearer {token} >&2; exit 7"), PATIENT, "rejected"),
        (format!("echo {token}"), PATIENT, "neither a token nor a certificate"),
    ] {
        scene.use_plugin(&script);
        let stderr = scene.render(timeout, &[]).fails(&["credential plugin", cause]);
        assert!(!stderr.contains(&token), "{stderr}");
    }
}

/// Runs with a terminal for stdin and stderr. What the terminal showed is given as stderr.
fn on_terminal(folder: &Folder, arguments: &[&str]) -> Run {
    let script = "
import os, subprocess, sys
ours, theirs = os.openpty()
child = subprocess.Popen(sys.argv[1:], stdin=theirs, stderr=theirs)
os.close(theirs)
try:
    while shown := os.read(ours, 4096): os.write(2, shown)
except OSError: pass
sys.exit(child.wait())";
    let mut python = command("python3");
    python.current_dir(folder.root()).env("TERM", "xterm");
    run(python.args(["-c", script, "timeout", "120", BINARY]).args(arguments), "")
}

#[test]
fn a_hung_request_is_sent_again_with_progress_on_a_terminal_only() {
    let scene = Scene::new("faults-slow");
    let upstream = Upstream::to(&scene.cluster);
    let hang_once = || scene.use_proxy(&upstream.behind(|_, earlier| (earlier == 0).then_some(Fault::Hang)).url);
    hang_once();
    let piped = scene.render("8s", &[]);
    assert_eq!(piped.stderr, "");
    assert_contains(&piped.stdout, &["host: real"]);
    hang_once();
    let arguments = ["--kubeconfig", "kubeconfig", "-n", scene.namespace, "--timeout", "8s", "input.yaml"];
    let watched = on_terminal(&scene.folder, &arguments);
    assert_contains(&watched.stderr, &["reading the cluster: 0 of 1"]);
    assert_eq!(watched.ok(), piped.ok());
}

#[test]
fn a_terminal_with_no_input_gets_help() {
    let outcome = on_terminal(&Folder::with(&[]), &[]);
    assert_eq!(outcome.code, 2, "{outcome:?}");
    assert_contains(&(outcome.stdout + &outcome.stderr), &["Usage"]);
}

#[test]
fn an_export_keeps_the_objects_of_an_api_that_it_was_told_of() {
    let scene = Scene::new("faults-export");
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
      metadata: {name: gizmos.outage.example.com},
      spec: {group: outage.example.com, scope: Namespaced, names: {kind: Gizmo, plural: gizmos},
        versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    scene.cluster.kubectl(&["create", "-f", "-"], &format!("---\n{definition}")).ok();
    scene.cluster.kubectl(&["wait", "--for=condition=Established", "crd/gizmos.outage.example.com"], "").ok();
    let gizmo = "---\n{apiVersion: outage.example.com/v1, kind: Gizmo, metadata: {name: g}}";
    scene.cluster.kubectl(&["create", "-n", scene.namespace, "-f", "-"], gizmo).ok();
    let upstream = Upstream::to(&scene.cluster);
    let api = "/apis/outage.example.com/v1";
    // The URL that fails, after how many answers and with which status; then the flags, and the exit code.
    for (failing, answers, status, flags, code) in [
        (api, 1, 404, "", 0),
        (api, 0, 404, "", 1),
        (api, 0, 403, "", 1),
        (api, 0, 403, "--waive incomplete-export", 0),
        ("/gizmos", 0, 404, "", 1),
    ] {
        let is_failing =
            move |url: &str, earlier| earlier >= answers && url.split('?').next().unwrap().ends_with(failing);
        let proxy = upstream.behind(move |url, earlier| is_failing(url, earlier).then_some(Fault::Status(status)));
        scene.use_proxy(&proxy.url);
        let line = format!("export --kubeconfig kubeconfig -n faults-export --out-dir out {flags}");
        let exported = scene.folder.run(&line, "");
        let is_kept = scene.folder.files_in("out").contains_key("faults-export/gizmo-g.yaml");
        assert_eq!((exported.code, is_kept), (code, true), "{failing} {status}: {exported:?}");
    }
}
