//! The Dockerfile's two images.

use crate::support::cluster::Cluster;
use crate::support::hosts::{assert_same_as_the_shell, image, objects, shop, sidecar_image};
use crate::support::{Folder, Run, assert_contains, command, read, run};

fn docker(arguments: &[&str], stdin: &str) -> Run {
    run(command("docker").args(arguments), stdin)
}

/// Runs a container with as few rights as any host gives it, and `folder` at /shop.
fn confined(folder: &Folder, network: &str, arguments: &[&str], stdin: &str) -> Run {
    let mount = format!("--mount=type=bind,src={},dst=/shop,readonly", folder.root().display());
    let flags = ["run", "--rm", "-i", "--pull=never", "--read-only", "--cap-drop=ALL", "--network", network, &mount];
    docker(&[&flags, &["--security-opt=no-new-privileges"][..], arguments].concat(), stdin)
}

#[test]
fn the_image_holds_one_position_independent_program_and_the_ca_roots() {
    let Some(image) = image() else { return };
    let details = &docker(&["image", "inspect", image], "").json()[0][0];
    assert_eq!(details["Config"]["User"], "65534:65534");

    let folder = Folder::with(&[]);
    let container = docker(&["create", image], "").ok();
    let exported = docker(&["export", "--output", &folder.path("root.tar"), container.trim()], "");
    docker(&["rm", container.trim()], "").ok();
    exported.ok();
    let tar = |arguments: &[&str]| run(command("tar").arg("-f").arg(folder.path("root.tar")).args(arguments), "").ok();
    let listing = tar(&["--list"]);
    let is_own = |path: &&str| !path.ends_with('/') && !["etc/", "dev/", ".docker"].iter().any(|p| path.starts_with(p));
    assert_eq!(listing.lines().filter(is_own).collect::<Vec<_>>(), ["usr/local/bin/prerender"]);
    assert_contains(&tar(&["-xO", "etc/ssl/certs/ca-certificates.crt"]), &["BEGIN CERTIFICATE"]);

    tar(&["--extract", "--directory", &folder.path(""), "usr/local/bin/prerender"]);
    let program = std::fs::read(folder.path("usr/local/bin/prerender")).unwrap();
    // In an ELF header, this is the file's type. Only ET_DYN is loaded at a random address.
    assert_eq!(program[16..18], 3u16.to_ne_bytes(), "the program is not position-independent");
}

#[test]
fn it_runs_as_nobody_with_no_arguments_and_no_network() {
    let Some(image) = image() else { return };
    let input = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a}\ndata: {x: found, copy: $(ref:configmap/a#x)}\n";
    let output = confined(&shop(), "none", &["--user=nobody", image], input).ok();
    assert_eq!(objects(&output)[0]["data"]["copy"], "found");
    confined(&shop(), "none", &["--user=nobody", image], "").fails(&["no objects"]);
}

#[test]
fn it_renders_the_example() {
    let Some(image) = image() else { return };
    assert_same_as_the_shell(&confined(&shop(), "none", &[image, "/shop"], "").ok());
}

/// A static glibc can't load name-service modules, so the server goes by a name here.
#[test]
fn it_reads_a_real_server_by_its_host_name() {
    let Some(image) = image() else { return };
    let cluster = Cluster::start();
    for object in objects(&read("fixtures/shop/cluster/objects.yaml")) {
        let namespace = object["metadata"]["namespace"].as_str().unwrap();
        cluster.namespace(namespace);
        cluster.kubectl(&["create", "-f", "-"], &object.to_string()).ok();
        if object["status"].is_object() {
            let patch = serde_json::json!({"status": object["status"]}).to_string();
            let arguments = ["patch", "--subresource=status", "--type=merge", "-p", &patch, "-f", "-"];
            cluster.kubectl(&arguments, &object.to_string()).ok();
        }
    }
    let mut kubeconfig =
        cluster.kubectl(&["config", "view", "--flatten", "--minify", "-o", "json"], "").json().remove(0);
    let server = &mut kubeconfig["clusters"][0]["cluster"];
    let port = server["server"].as_str().unwrap().strip_prefix("https://127.0.0.1:").unwrap();
    server["server"] = format!("https://localhost:{port}").into();
    server["tls-server-name"] = "kubernetes.default.svc".into();

    let folder = shop();
    folder.write("kubeconfig", kubeconfig.to_string());
    std::fs::remove_dir_all(folder.path("cluster")).unwrap();
    assert_same_as_the_shell(&confined(&folder, "host", &[image, "--kubeconfig=/shop/kubeconfig", "/shop"], "").ok());
}

#[test]
fn the_sidecar_generates_the_example() {
    let Some(image) = sidecar_image() else { return };
    assert_eq!(docker(&["image", "inspect", "--format={{.Config.User}}", &image], "").ok(), "999\n");
    let folder = shop();
    let inside = |program: &str, arguments: &[&str]| {
        let flags =
            ["--tmpfs=/tmp", "--workdir=/shop", "--env=ARGOCD_APP_NAMESPACE=shop", "--entrypoint", program, &image];
        confined(&folder, "none", &[&flags, arguments].concat(), "")
    };
    let generate = ["argocd", "generate", "--allow", "*"];
    assert_same_as_the_shell(&inside("prerender", &generate).ok());

    folder.write("kustomization.yaml", "resources: [app.yaml]\n");
    assert_same_as_the_shell(&inside("prerender", &generate).ok());

    std::fs::remove_file(folder.path("kustomization.yaml")).unwrap();
    folder.write("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}\n");
    folder.write("templates/app.yaml", folder.read("app.yaml"));
    assert_same_as_the_shell(&inside("prerender", &generate).ok());

    let container = docker(&["create", &image], "").ok();
    let plugin = format!("{}:/home/argocd/cmp-server/config/plugin.yaml", container.trim());
    let copied = docker(&["cp", &plugin, &folder.path("plugin.yaml")], "");
    docker(&["rm", container.trim()], "").ok();
    copied.ok();
    assert_eq!(folder.read("plugin.yaml"), read("integrations/argocd/plugin.yaml"));
}
