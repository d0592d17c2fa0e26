//! The targets that run a `Render`.

use std::fs;

use krm_prerender::Render;
use krm_prerender_yaml::Path;
use serde_json::{Value, json};

use crate::parsers::assert_parses;

/// A render may fail. If it doesn't, its output must parse.
fn run(render: Render) {
    if let Ok(rendered) = render.run() {
        assert_parses(rendered.manifests());
    }
}

pub fn config(spec: Value) -> String {
    json!({"apiVersion": "prerender.krm/v1", "kind": "Render", "metadata": {"name": "fuzz"}, "spec": spec}).to_string()
}

pub fn render(text: &str) {
    run(Render::new().text("input", text).variable("V", "a"));
}

/// Gives `text` to each small parser: as a path, a grant, a rule's target, a kind, a quantity and a time.
pub fn names(text: &str) {
    if let Ok(path) = text.parse::<Path>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data", "deletionTimestamp": "$(ref:V)"},
        "spec": {"resources": {"requests": {"storage": "$(ref:V)"}}},
    });
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web"}]}}},
    });
    let with_config = |spec| Render::new().text("input", &deployment.to_string()).text("config", &config(spec));
    run(Render::new().allow(text));
    run(Render::new().text("input", &claim.to_string()).variable("V", text));
    run(with_config(json!({"strip": {"remove": [text, {"select": {"kind": text}, "path": "/status"}]}})));
    run(with_config(json!({"wire": [{"select": {"name": "web"}, "folders": [{"path": "/data", "size": text}]}]})));
}

pub fn variables(text: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("variables.env"), text).unwrap();
    fs::write(folder.path().join("render.json"), config(json!({"resolve": {"varFiles": ["variables.env"]}}))).unwrap();
    let input = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: $(ref:A | optional)}}";
    run(Render::new().text("input", input).config(folder.path().join("render.json")));
}
