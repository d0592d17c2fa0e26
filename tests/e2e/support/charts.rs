//! Charts of our own, both versions of Helm, and chart repositories on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::hosts::{host, objects};
use crate::support::{Folder, Run, command, run, skip};

/// Each is the start of a script, and chooses the `helm` that it and `prerender` run. tools/install brings both.
pub const HELMS: [&str; 2] = [
    "helm version --short | grep -q ^v4",
    "PATH=$(dirname $(command -v helm))/../helm3:$PATH; helm version --short | grep -q ^v3",
];

/// Runs a script with a home and a cache of its own.
pub fn shell(folder: &Folder, script: &str) -> Run {
    let mut bash = host("bash", folder);
    bash.env("HOME", folder.path(".home")).env("PRERENDER_CACHE", folder.path(".cache"));
    for variable in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG"] {
        bash.env_remove(variable);
    }
    run(bash.args(["-euo", "pipefail", "-c", script]), "")
}

/// Writes a chart to the folder `path`, with one template.
pub fn write_chart(folder: &Folder, path: &str, version: &str, template: &str) {
    let name = path.rsplit('/').next().unwrap();
    folder.write(&format!("{path}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: {version}\n"));
    folder.write(&format!("{path}/templates/all.yaml"), template);
}

/// A ConfigMap that is named after the release. Each of `values` is a key, and a template's expression.
pub fn template(values: &[(&str, &str)]) -> String {
    let data: String = values.iter().map(|(key, value)| format!("  {key}: {{{{ {value} | quote }}}}\n")).collect();
    format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}\ndata:\n{data}")
}

/// A folder with the chart `app`.
pub fn chart(template: &str) -> Folder {
    let folder = Folder::with(&[]);
    write_chart(&folder, "app", "1.0.0", template);
    folder
}

/// `spec` is in flow style, without its braces.
pub fn write_fleet(folder: &Folder, spec: &str) {
    folder.write("fleet.yaml", format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {{{spec}}}\n"));
}

/// The objects in a folder of a fleet's output, such as `eu1/web`.
pub fn rendered(folder: &Folder, app: &str) -> Vec<Value> {
    let files = folder.files_in(&format!("rendered/{app}"));
    let manifests = files.into_iter().filter(|(name, _)| name.ends_with(".yaml") && name != "render.yaml");
    objects(&Vec::from_iter(manifests.map(|(_, text)| text)).join("\n---\n"))
}

/// It stops when this is dropped.
pub struct Repository {
    server: Child,
    pub url: String,
}

/// Serves its working folder, to the user `reader` alone if it is given a password.
const HTTP_SERVER: &str = "
import base64, http.server, sys
class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        login = 'Basic ' + base64.b64encode(b'reader:' + sys.argv[1].encode()).decode()
        self.send_error(401) if sys.argv[1] and self.headers['Authorization'] != login else super().do_GET()
server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()";

impl Repository {
    /// Serves the folder `served`, which is to hold packed charts and their index.
    pub fn http(folder: &Folder, password: &str) -> Self {
        std::fs::create_dir_all(folder.path("served")).unwrap();
        let mut python = command("python3");
        python.args(["-c", HTTP_SERVER, password]).current_dir(folder.path("served"));
        let mut server = python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, url: format!("http://127.0.0.1:{port}") }
    }

    /// An OCI registry, which takes only the user `reader` if there is a password. None means that the test is skipped.
    pub fn oci(folder: &Folder, password: &str) -> Option<Self> {
        let mut config = "version: 0.1\nstorage: {inmemory: {}}\nhttp: {addr: '127.0.0.1:0'}\n".to_owned();
        if !password.is_empty() {
            write_chart(
                folder,
                ".login",
                "1.0.0",
                &template(&[("line", &format!("htpasswd \"reader\" \"{password}\""))]),
            );
            shell(
                folder,
                "sed -i 's/[.]login/login/' .login/Chart.yaml; helm template .login | yq -r .data.line > .htpasswd",
            )
            .ok();
            config += &format!("auth: {{htpasswd: {{realm: charts, path: {}}}}}\n", folder.path(".htpasswd"));
        }
        let mut registry = command("docker-registry");
        registry.args(["serve", &folder.write(".registry.yaml", config)]).stdout(Stdio::null()).stderr(Stdio::piped());
        let Ok(mut server) = registry.spawn() else {
            skip("docker-registry is not installed");
            return None;
        };
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            log.find_map(|line| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned())).unwrap();
        // A full pipe would stop the server.
        std::thread::spawn(move || log.count());
        Some(Self { server, url: format!("oci://{address}/charts") })
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
