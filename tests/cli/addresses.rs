//! Each spelling of an address takes `*` in any part, and refuses a part that is empty.

use crate::support::{Folder, assert_contains, config, prerender};

const LOGIN: &str = "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: db}, stringData: {user: shop}}";
const APP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: '$(ref:secret/db/login#user)'}}";

fn folder(public: &str) -> Folder {
    let spec = format!("{{fixtures: [login.yaml], resolve: {{public: ['{public}']}}}}");
    Folder::with(&[("login.yaml", LOGIN), ("app.yaml", APP), ("render.yaml", &config(&spec))])
}

#[test]
fn a_grant_and_a_public_key_choose_the_same_objects() {
    let render = |public, grant| folder(public).prerender(&["app.yaml", "render.yaml", "--allow", grant], "");
    for (public, grant) in [("secret/db/login#user", "db/secret/login"), ("secrets/*/log*#*", "*/secrets/log*")] {
        assert_contains(&render(public, grant).ok(), &["k: 'shop'"]);
    }
    render("secret/web/login#user", "db").fails(&["error[misplaced-secret]"]);
    render("secret/login#user", "web/*/login").fails(&["error[read-refused]"]);
}

#[test]
fn an_exclusion_takes_any_kind() {
    let old = format!("{LOGIN}\n---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: same}}}}");
    let folder = Folder::with(&[("old.yaml", &old), ("new.yaml", &old.replace("shop", "other"))]);
    let diff = |excluded| folder.prerender(&["diff", "new.yaml", "--base", "old.yaml", "--exclude", excluded], "").code;
    assert_eq!(["*/login", "secret/log*", "secret", "*/other", "configmap/login"].map(diff), [0, 0, 0, 3, 3]);
}

#[test]
fn an_empty_or_extra_part_is_refused() {
    for (arguments, usage) in [
        (["render", "--allow", "db//login"], "write NAMESPACE, NAMESPACE/KIND, NAMESPACE/KIND/NAME or STORE:PATH"),
        (["diff", "--exclude", "secret/"], "write KIND or KIND/NAME"),
        (["diff", "--exclude", "secret/db/login"], "write KIND or KIND/NAME"),
        (["preserve", "--preserve", "secret::/data"], "write /PATH, KIND:/PATH or KIND:NAME:/PATH"),
    ] {
        let refused = prerender(&arguments, APP);
        assert_eq!(refused.code, 2, "{arguments:?}");
        assert_contains(&refused.stderr, &[usage]);
    }
    folder("secret/login#").prerender(&["app.yaml", "render.yaml"], "").fails(&["a public key is secret/NAME#KEY"]);
}
