//! The library's public interface, as another crate sees it.

mod support;

use krm_prerender::{LiveState, Render};

use crate::support::{Folder, assert_contains, prerender, read, repository};

fn shop(name: &str) -> std::path::PathBuf {
    repository().join("fixtures/shop").join(name)
}

#[test]
fn it_renders_and_records_as_the_command_does() {
    let rendered = Render::new().path(shop("")).record().run().unwrap();
    assert_eq!(rendered.manifests(), prerender(&["fixtures/shop"], "").ok());
    assert_eq!(rendered.recording(), Some(&*read("fixtures/recordings/v1.yaml")));
    assert!(!format!("{rendered:?}").contains("real-one"));
}

#[test]
fn renders_that_share_live_state_keep_their_own_policy() {
    let live = LiveState::fixtures([shop("cluster")]);
    let render = || Render::new().path(shop("app.yaml")).namespace("shop").live(&live);
    assert_contains(render().run().unwrap().manifests(), &["not%2Fa%40real-one"]);
    let failure = render().allow("shop").allow("edge").run().unwrap_err();
    assert_contains(&failure.to_string(), &["app.yaml:", "error[read-refused]: --allow doesn't cover db/secret/login"]);
    assert!(failure.messages().iter().all(|message| message.is_error()));
    assert_contains(&render().allow("a/b/c/d").run().unwrap_err().to_string(), &["is not a grant"]);
}

#[test]
fn every_fault_is_a_failure_and_not_a_panic() {
    let fault = |render: Render| render.run().unwrap_err().to_string();
    let thing = || Render::new().text("thing", "{apiVersion: v1, kind: Thing}");
    assert_contains(&fault(Render::new()), &["no objects"]);
    assert_contains(&fault(Render::new().path("absent.yaml")), &["can't read absent.yaml"]);
    assert_contains(&fault(thing().config(shop("app.yaml"))), &["holds no Render config"]);
    let broken = Folder::with(&[("live.yaml", "a: b: c")]);
    assert_contains(&fault(thing().live(&LiveState::fixtures([broken.root()]))), &["live.yaml:1", "invalid YAML"]);
}

#[test]
fn it_has_the_commands_levels_and_guards() {
    let folder = Folder::with(&[("render.yaml", &support::config("{strip: {dropNamespace: true}}"))]);
    let thing = "{apiVersion: v1, kind: Thing, metadata: {namespace: shop}, spec: {namespace: shop}}";
    let warned = || Render::new().text("thing", thing).config(folder.path("render.yaml"));
    assert_contains(&warned().run().unwrap().messages()[0].to_string(), &["warning[dangling-leftover]"]);
    let failure = warned().strict().run().unwrap_err();
    assert_eq!(Vec::from_iter(failure.messages().iter().map(|message| message.code())), ["dangling-leftover"]);
    let waived = warned().strict().waive("dangling-leftover").run().unwrap();
    assert_contains(&waived.messages()[0].to_string(), &["note[dangling-leftover]"]);
    assert_contains(&warned().waive("read-refused").run().unwrap_err().to_string(), &["can't be waived"]);
    let from_kpt = "{apiVersion: v1, kind: Secret, stringData: {k: '$(ref:secret/db/login#password)'}, \
                    metadata: {name: a, annotations: {internal.config.kubernetes.io/package-path: .}}}";
    let failure = Render::new().text("sent", from_kpt).live(&LiveState::fixtures([shop("cluster")])).run().unwrap_err();
    assert_eq!(failure.messages()[0].code(), "secret-in-package");
}

#[test]
fn a_long_chain_of_references_fits_any_threads_stack() {
    let links: String = (0..1900).map(|n| format!("k{n}: $(ref:t/t#/k{})\n", n + 1)).collect();
    let render =
        Render::new().text("chain", &format!("apiVersion: v1\nkind: T\nmetadata: {{name: t}}\n{links}k1900: end\n"));
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(move || render.run()).unwrap();
    assert_eq!(thread.join().unwrap().unwrap().manifests().matches(": end").count(), 1901);
}
