//! A real Argo CD, with plugin.yaml served by its sidecar.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::builds::config_map;
use crate::support::charts::{rendered, shell, write_chart};
use crate::support::cluster::Cluster;
use crate::support::hosts::{copy, path_with_binary};
use crate::support::network::Network;
use crate::support::vault::Vault;
use crate::support::{Folder, assert_contains, command, config, prerender, read, repository, run};

struct ArgoCd {
    hub: Cluster,
    repository: Folder,
}

impl ArgoCd {
    /// It syncs from a copy of `source`. The sidecar may read the hub, as far as `grants` go.
    fn start(hub: Cluster, source: &str, grants: &str) -> Self {
        let repository = Folder::with(&[]);
        copy(source, &repository);
        Self::start_with(hub, repository, &[("PRERENDER_ALLOW_PROJECT", grants)])
    }

    fn start_with(hub: Cluster, files: Folder, settings: &[(&str, &str)]) -> Self {
        let argocd = Self { hub, repository: files };
        argocd.git(&["init", "--initial-branch=main"]);
        argocd.commit();
        let mut up = argocd.hub.command(repository().join("tools/test-argocd"));
        up.arg("up").arg(&argocd.hub.folder).arg("integrations/argocd/plugin.yaml").env("PATH", path_with_binary());
        up.env("PRERENDER_KUBECONFIG", argocd.hub.kubeconfig());
        run(up.envs(settings.iter().copied()).env("PRERENDER_ENABLE_HELM", "true"), "").ok();
        argocd
    }

    fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
        run(command("git").current_dir(self.repository.root()).args(identity).args(arguments), "").ok()
    }

    fn commit(&self) {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--message=change"]);
    }

    fn url(&self) -> String {
        format!("file://{}", self.repository.root().display())
    }

    /// Its destination is the namespace of its own name.
    fn application(&self, name: &str, mut source: Value) -> Value {
        source["repoURL"] = json!(self.url());
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "namespace": "argocd"},
            "spec": {"project": "default", "source": source, "destination": {"name": "local", "namespace": name}},
        })
    }

    /// A client-side apply would drop the nulls among Helm's values.
    fn apply(&self, manifests: &str) {
        self.hub.kubectl(&["apply", "--server-side", "-f", "-"], manifests).ok();
    }

    fn patch(&self, name: &str, patch: &Value) {
        let patch = patch.to_string();
        self.hub.kubectl(&["-n", "argocd", "patch", "application", name, "--type=merge", "-p", &patch], "").ok();
    }

    fn wait_for(&self, name: &str, is_reached: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + Duration::from_secs(240);
        loop {
            let get = ["-n", "argocd", "get", "application", name, "--ignore-not-found", "-o", "json"];
            let application = self.hub.kubectl(&get, "").json().pop().unwrap_or_default();
            if !application.is_null() && is_reached(&application) {
                return application;
            }
            assert!(Instant::now() < deadline, "{name} is still {application:#}");
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    fn refresh_hard(&self, name: &str) {
        self.patch(name, &json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}}));
        self.wait_for(name, |application| {
            application["metadata"]["annotations"]["argocd.argoproj.io/refresh"].is_null()
        });
    }

    fn start_sync(&self, name: &str) {
        self.patch(name, &json!({"operation": {"sync": {"prune": true}}, "status": {"operationState": null}}));
    }

    /// Gives the Application.
    fn finish_sync(&self, name: &str) -> Value {
        self.wait_for(name, |application| {
            application["operation"].is_null() && application["status"]["operationState"]["finishedAt"].is_string()
        })
    }

    /// What the sync applied, as the server holds a copy of it.
    fn synced_objects(&self, name: &str) -> Vec<Value> {
        let state = &self.finish_sync(name)["status"]["operationState"];
        assert_eq!(state["phase"], "Succeeded", "{name}: {state:#}");
        let resources = state["syncResult"]["resources"].as_array().unwrap().iter();
        let names = resources
            .filter(|resource| resource["status"] != "Pruned")
            .map(|resource| format!("{}/{}", resource["kind"].as_str().unwrap(), resource["name"].as_str().unwrap()));
        let mut names: Vec<String> = names.collect();
        names.sort();
        let template = r"-o=jsonpath={..metadata.annotations.kubectl\.kubernetes\.io/last-applied-configuration}";
        let arguments: Vec<&str> =
            ["get", "-n", name, template].into_iter().chain(names.iter().map(|name| &**name)).collect();
        let objects = self.hub.kubectl(&arguments, "").json();
        assert_eq!(objects.len(), names.len());
        objects
    }

    fn sync(&self, name: &str) -> Vec<Value> {
        self.start_sync(name);
        self.synced_objects(name)
    }

    /// The message of a sync that must fail.
    fn failed_sync(&self, name: &str) -> String {
        self.start_sync(name);
        let state = &self.finish_sync(name)["status"]["operationState"];
        assert_eq!(state["phase"], "Error", "{state:#}");
        state["message"].as_str().unwrap().to_owned()
    }
}

impl Drop for ArgoCd {
    fn drop(&mut self) {
        run(self.hub.command(repository().join("tools/test-argocd")).arg("down").arg(&self.hub.folder), "");
    }
}

fn cluster_facts(domain: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cluster"}, "data": {"domain": domain}})
        .to_string()
}

#[test]
fn converted_applications_sync_the_objects_that_they_did_natively() {
    let Some(network) = Network::new(&[]) else { return };
    let argocd = ArgoCd::start(Cluster::start_in(Some(network), &[]), "fixtures/argocd/repository", "none=none");
    let sources = run(command("yq").args(["-o", "json", ".", "fixtures/argocd/sources.yaml"]), "").json().remove(0);
    let sources: Map<String, Value> = serde_json::from_value(sources).unwrap();
    assert!(sources.len() >= 12);
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string();
    argocd.apply(&sources.keys().map(namespace).collect::<String>());
    let sync_all = |applications: &str| -> Vec<Vec<Value>> {
        argocd.apply(applications);
        sources.keys().for_each(|name| argocd.start_sync(name));
        sources.keys().map(|name| argocd.synced_objects(name)).collect()
    };

    let native: String =
        sources.iter().map(|(name, source)| argocd.application(name, source.clone()).to_string()).collect();
    let before = sync_all(&native);
    let after = sync_all(&prerender(&["argocd", "convert", "--waive", "doubtful-null"], &native).ok());
    for ((name, before), after) in sources.keys().zip(before).zip(after) {
        assert!(!before.is_empty(), "{name}");
        assert_eq!(before, after, "{name}");
        argocd.wait_for(name, |application| application["status"]["sourceType"] == "Plugin");
    }
}

#[test]
fn an_app_of_apps_is_followed_to_the_objects_that_argo_cd_syncs() {
    let Some(network) = Network::new(&[]) else { return };
    let argocd = ArgoCd::start(Cluster::start_in(Some(network), &[]), "fixtures/argocd/repository", "none=none");
    let sources = run(command("yq").args(["-o", "json", ".", "fixtures/argocd/sources.yaml"]), "").json().remove(0);
    let mut applications = Map::new();
    for (name, source) in sources.as_object().unwrap() {
        applications.insert(name.clone(), argocd.application(name, source.clone()));
    }
    let mut lending = argocd.application("lending", json!({}));
    let helm = json!({"valueFiles": ["prod.yaml", "$other/shared-values.yaml", "canary.yaml"]});
    lending["spec"].as_object_mut().unwrap().remove("source");
    lending["spec"]["sources"] = json!([
        {"repoURL": argocd.url(), "path": "chart", "helm": helm},
        {"repoURL": argocd.url(), "ref": "other"},
        {"repoURL": argocd.url(), "path": "overlay"},
    ]);
    applications.insert("lending".into(), lending);

    // The children come from a chart's values, so only a build shows them.
    let files = &argocd.repository;
    write_chart(files, "apps", "1.0.0", "{{- range .Values.applications }}\n---\n{{ . }}\n{{- end }}");
    let texts = Vec::from_iter(applications.values().map(Value::to_string));
    files.write("apps/values.yaml", json!({"applications": texts}).to_string());
    let mut root = argocd.application("root", json!({"path": "apps"}));
    root["spec"]["destination"]["namespace"] = json!("argocd");
    root["spec"]["syncPolicy"] = json!({"automated": {}, "syncOptions": ["ServerSideApply=true"]});
    files.write("bootstrap/root.yaml", root.to_string());
    argocd.commit();
    let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}).to_string();
    argocd.apply(&(applications.keys().map(namespace).collect::<String>() + &root.to_string()));
    argocd.finish_sync("root");
    applications.keys().for_each(|name| argocd.start_sync(name));

    shell(files, "prerender fleet render --argocd bootstrap --enable-helm --kube-version 1.34.3 --api-versions ''")
        .ok();
    for name in applications.keys() {
        let comparable = |objects: Vec<Value>| {
            let mut objects = Vec::from_iter(objects.into_iter().map(|mut object| {
                let metadata = object["metadata"].as_object_mut().unwrap();
                let annotations = metadata.entry("annotations").or_insert(json!({}));
                annotations.as_object_mut().unwrap().remove("argocd.argoproj.io/tracking-id");
                object
            }));
            objects.sort_by_key(|object| (object["kind"].to_string(), object["metadata"]["name"].to_string()));
            objects
        };
        let ours = rendered(files, &format!("bootstrap/argocd-{name}"));
        assert_eq!(comparable(ours), comparable(argocd.synced_objects(name)), "{name}");
    }
}

#[test]
fn values_come_from_the_cluster_and_a_failed_render_prunes_nothing() {
    let Some(network) = Network::new(&[]) else { return };
    let argocd = ArgoCd::start(Cluster::start_in(Some(network), &[]), "fixtures/argocd/repository", "default=live");
    argocd.hub.apply("live", &[], &cluster_facts("old.example.com"));
    // It doesn't name the plugin: its render.yaml is discovered.
    argocd.apply(&argocd.application("live", json!({"path": "live"})).to_string());
    let generated_name = |domain: &str| {
        let objects = argocd.sync("live");
        let [settings, workload, _] = &objects[..] else { panic!("{objects:?}") };
        assert_eq!(settings["data"]["domain"], domain);
        let name = &workload["spec"]["template"]["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"];
        assert_eq!(*name, settings["metadata"]["name"]);
        name.as_str().unwrap().to_owned()
    };
    let old_name = generated_name("old.example.com");
    argocd.hub.apply("live", &[], &cluster_facts("new.example.com"));
    argocd.refresh_hard("live");
    let new_name = generated_name("new.example.com");
    assert_ne!(new_name, old_name);

    argocd.hub.kubectl(&["delete", "-n", "live", "configmap/cluster"], "").ok();
    // After a hard refresh that fails, a sync still finds the earlier manifests of that revision in the cache.
    argocd.repository.write("README", "");
    argocd.commit();
    argocd.refresh_hard("live");
    assert_contains(&argocd.failed_sync("live"), &["live/cluster", "kustomization.yaml:5"]);
    argocd.hub.kubectl(&["get", "-n", "live", "deployment/web", &format!("configmap/{new_name}")], "").ok();

    // A tenant chooses its destination, so that is no grant.
    argocd.hub.apply("victim", &[], &cluster_facts("private.example.com"));
    argocd.apply(&argocd.application("victim", json!({"path": "live"})).to_string());
    assert_contains(&argocd.failed_sync("victim"), &["doesn't cover victim/"]);
}

#[test]
fn with_the_hub_recipe_each_cluster_renders_from_its_own_recording() {
    let Some(network) = Network::new(&[]) else { return };
    let edge = Cluster::start_in(Some(network.clone()), &[]);
    let argocd = ArgoCd::start(Cluster::start_in(Some(network), &[]), "integrations/argocd/hub", "none=none");
    let credentials = json!({
        "bearerToken": edge.setting(".users[0].user.token"),
        "tlsClientConfig": {"caData": edge.setting(".clusters[0].cluster.certificate-authority-data")},
    });
    let registration = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "edge", "namespace": "argocd", "labels": {"argocd.argoproj.io/secret-type": "cluster"}},
        "stringData": {"name": "edge", "server": edge.setting(".clusters[0].cluster.server"), "config": credentials.to_string()},
    });
    argocd.apply(&registration.to_string());

    let clusters = [("local", &argocd.hub), ("edge", &edge)];
    for (name, cluster) in clusters {
        cluster.apply("shop", &[], &cluster_facts(&format!("{name}.example.com")));
        let recording = argocd.repository.path(&format!("shop/recordings/{name}.yaml"));
        std::fs::create_dir_all(Path::new(&recording).parent().unwrap()).unwrap();
        cluster.prerender(&["--record", &recording, &argocd.repository.path("shop")], "").ok();
        cluster.apply("shop", &[], &cluster_facts("since-changed.example.com"));
    }
    argocd.commit();
    let recipe = read("integrations/argocd/hub/applicationset.yaml");
    argocd.apply(&recipe.replace("https://git.example.com/shop.git", &argocd.url()));
    for (name, cluster) in clusters {
        let state = &argocd.finish_sync(&format!("shop-{name}"))["status"]["operationState"];
        assert_eq!(state["syncResult"]["resources"].as_array().map(Vec::len), Some(1), "{state:#}");
        let url = cluster.kubectl(&["get", "-n", "shop", "configmap/shop", "-o=jsonpath={.data.url}"], "").ok();
        assert_eq!(url, format!("https://shop.{name}.example.com"));
    }
}

#[test]
fn a_fleets_folder_syncs_as_the_guide_says_and_the_plugin_fills_in_deferred_secrets() {
    let Some(network) = Network::new(&[]) else { return };
    let argocd = ArgoCd::start(Cluster::start_in(Some(network), &[]), "fixtures/shop", "default=shop,default=db");
    let (hub, folder) = (&argocd.hub, &argocd.repository);
    let login = r#"{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "only/live"}}"#;
    hub.apply("db", &[], login);
    hub.namespace("shop");
    let fleet = |out: &str, rest: &str| {
        let spec = format!("{{out: {out}, clusters: [{{name: local, fixtures: [cluster]}}], {rest}}}");
        folder.write("fleet.yaml", format!("apiVersion: prerender.krm/v1\nkind: Fleet\nspec: {spec}"));
        folder.prerender(&["fleet", "render", "--strict"], "").ok();
    };
    fleet("deferred", "secrets: defer, apps: [{name: shop, path: app.yaml, namespace: shop}]");
    folder.write("plain.yaml", config_map("plain\n  namespace: shop", "$(ref:configmap/cluster#domain)"));
    fleet("rendered", "apps: [{path: plain.yaml}]");
    argocd.commit();

    argocd.apply(&argocd.application("shop", json!({"path": "deferred/local/shop"})).to_string());
    argocd.sync("shop");
    let url = hub
        .kubectl(&["get", "-n", "shop", "secret/web", "-o=go-template={{.data.DATABASE_URL | base64decode}}"], "")
        .ok();
    assert_eq!(url, "postgres://shop:only%2Flive@shop-db.internal.example.com/shop");
    assert!(folder.files_in("deferred").values().all(|text| !text.contains("only") && !text.contains("real-one")));

    let guide = read("docs/fleet.md");
    let mut blocks = guide.split("```yaml\n").filter_map(|rest| rest.split("```").next());
    let recipe = blocks.find(|block| block.contains("kind: ApplicationSet")).unwrap();
    argocd.apply(&recipe.replace("https://git.example.com/shop.git", &argocd.url()));
    argocd.wait_for("local-plain", |_| true);
    argocd.start_sync("local-plain");
    argocd.finish_sync("local-plain");
    assert_eq!(
        hub.kubectl(&["get", "-n", "shop", "configmap/plain", "-o=jsonpath={.data.k}"], "").ok(),
        "eu1.example.com"
    );
}

#[test]
fn a_secret_of_vault_is_synced_for_the_project_with_the_grant_and_no_other() {
    let Some(network) = Network::new(&[]) else { return };
    let vault = Vault::start_in(Some(&network), &[]);
    vault.shell("vault kv put secret/shop/db password=hunter2-x").ok();
    let files = Folder::with(&[
        ("app/a.yaml", &crate::support::secret("db", "{k: '$(ref:vault:secret/shop/db#password)'}")),
        ("app/render.yaml", &config("{}")),
    ]);
    let settings = [
        ("PRERENDER_STORE", "vault=vault"),
        ("PRERENDER_ALLOW_PROJECT", "default=vault:secret/shop/*,other=vault:secret/other/*,other=*"),
        ("VAULT_ADDR", &vault.address),
        ("VAULT_TOKEN", "root"),
    ];
    let argocd = ArgoCd::start_with(Cluster::start_in(Some(network), &[]), files, &settings);
    let anywhere = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    let metadata = json!({"name": "other", "namespace": "argocd"});
    argocd.apply(
        &json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": metadata, "spec": anywhere})
            .to_string(),
    );
    for (name, project) in [("shop", "default"), ("rival", "other")] {
        let mut application = argocd.application(name, json!({"path": "app"}));
        application["spec"]["project"] = json!(project);
        argocd.hub.namespace(name);
        argocd.apply(&application.to_string());
    }
    assert_eq!(argocd.sync("shop")[0]["stringData"]["k"], "hunter2-x");
    assert_contains(&argocd.failed_sync("rival"), &["--allow-project other=vault:secret/shop/db"]);
    assert_eq!(argocd.hub.kubectl(&["-n", "rival", "get", "secrets", "-o", "name"], "").ok(), "");
}

#[test]
fn the_hydrator_commits_no_secret_and_an_ordinary_application_gets_it() {
    let Some(network) = Network::new(&[]) else { return };
    let secret = |name: &str, value: &str| {
        format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  k: {value}\n")
    };
    let files = Folder::with(&[
        ("open/a.yaml", &config_map("open", "$(ref:configmap/db/cluster#domain)")),
        ("live/a.yaml", &secret("live", "$(ref:secret/db/login#k)")),
        ("sealed/a.yaml", &secret("sealed", "hidden-sealed")),
    ]);
    let keys = Folder::with(&[]);
    let key = keys.path("key");
    run(command("age-keygen").args(["-o", &key]), "").ok();
    let recipient = run(command("age-keygen").args(["-y", &key]), "").ok();
    let encrypt = ["encrypt", "--in-place", "--encrypted-regex=^stringData$", "--age", recipient.trim()];
    run(command("sops").args(encrypt).arg(files.path("sealed/a.yaml")), "").ok();
    let names = ["open", "live", "sealed"];
    for name in names {
        files.write(&format!("{name}/render.yaml"), config("{}"));
    }
    let (top, decryption) = (files.root().display().to_string(), format!("default={key}"));
    let settings =
        [("PRERENDER_ALLOW_PROJECT", "default=db"), ("PRERENDER_DECRYPT_PROJECT", &decryption), ("HYDRATE_INTO", &top)];
    let argocd = ArgoCd::start_with(Cluster::start_in(Some(network), &[]), files, &settings);
    argocd.hub.apply("db", &[], &format!("{}\n---\n{}", secret("login", "hidden-live"), cluster_facts("example.com")));

    // The ordinary ones go first, so that Argo CD's cache holds the secrets when the hydrator asks.
    for name in ["live", "sealed"] {
        argocd.hub.namespace(name);
        argocd.apply(&argocd.application(name, json!({"path": name})).to_string());
        assert_eq!(argocd.sync(name)[0]["stringData"]["k"], format!("hidden-{name}"));
    }
    for name in names {
        let mut application = argocd.application(name, json!({"path": name, "targetRevision": "main"}));
        let dry = application["spec"].as_object_mut().unwrap().remove("source");
        let branch = json!({"targetBranch": format!("env/{name}"), "path": "out"});
        application["spec"]["sourceHydrator"] = json!({"drySource": dry, "syncSource": branch});
        argocd.apply(&application.to_string());
    }
    let [open, live, sealed] = names.map(|name| {
        let operation = |application: &Value| application["status"]["sourceHydrator"]["currentOperation"].clone();
        operation(&argocd.wait_for(name, |application| operation(application)["finishedAt"].is_string()))
    });
    assert_eq!(open["phase"], "Hydrated", "{open:#}");
    assert_contains(&argocd.git(&["show", "env/open:out/manifest.yaml"]), &["k: example.com"]);
    for refused in [live, sealed] {
        assert_contains(&refused.to_string(), &["Failed", "this is for the hydrator"]);
    }
    let history = argocd.git(&["log", "--all", "--patch"]);
    assert!(!history.contains("hidden-") && !history.contains("aGlkZGVu"), "{history}");
}
