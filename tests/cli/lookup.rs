//! A reference finds the value that its author meant, or the run says that it may not have.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config, prerender};

fn object(kind: &str, metadata: &str, rest: &str) -> String {
    let api_version = if ["ConfigMap", "Secret"].contains(&kind) { "v1" } else { "example.com/v1" };
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

fn render(spec: &str, live: &str, input: &str, flags: &[&str]) -> Run {
    let folder = Folder::with(&[("live.yaml", live), ("render.yaml", &config(spec)), ("app.yaml", input)]);
    folder.prerender(&[&["--fixtures", "live.yaml", "-c", "render.yaml", "-o", "json", "app.yaml"], flags].concat(), "")
}

fn last(run: Run) -> Value {
    run.json().pop().unwrap()
}

#[test]
fn a_cluster_scoped_object_is_found_whatever_namespace_it_is_given() {
    let definition = "--- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: issuers.example.com},
      spec: {group: example.com, scope: Cluster, names: {kind: Issuer, plural: issuers}, versions: [{name: v1}]}}\n";
    let issuer = object("Issuer", "name: i, namespace: a", "spec: {u: right}");
    let reader = object("Thing", "name: t, namespace: b", "v: '$(ref:issuer/i#/spec/u | default \"wrong\")'");
    let both = [definition, &issuer].concat();
    for (input, live) in [(&*both, ""), (definition, &issuer), (&issuer, definition), ("", &both)] {
        assert_eq!(last(render("{}", live, &[input, &reader].concat(), &[]))["v"], "right", "{input}");
    }
    let namespaced = both.replace("Cluster", "Namespaced");
    assert_eq!(last(render("{}", "", &(namespaced + &reader), &[]))["v"], "wrong");
}

#[test]
fn an_index_counts_the_items_that_optional_leaves() {
    let spec = "spec:\n  list: [$(ref:X | optional), a, $(ref:Y | optional), {b: $(ref:thing/t#/spec/list/0)}, $(ref:Z | optional)]
  direct: $(ref:thing/t#/spec/list/1/b)\n  filtered: $(ref:thing/t#/spec/list | get /1/b)\n  past: $(ref:thing/t#/spec/list/2 | default 0)";
    assert_eq!(
        last(render("{}", "", &object("Thing", "name: t", spec), &[]))["spec"],
        json!({"list": ["a", {"b": "a"}], "direct": "a", "filtered": "a", "past": 0})
    );
}

#[test]
fn labels_keep_their_spelling() {
    let map = |name: &str, version: &str| {
        object("ConfigMap", &format!("name: {name}, labels: {{version: {version}}}"), &format!("data: {{k: {name}}}"))
    };
    let spec = "{resolve: {env: [{name: K, valueFrom: {configMapKeyRef: {matchLabels: {version: 1.10}, key: k}}}]}}";
    for written in ["'1.10'", "1.10"] {
        let live = map("new", written) + &map("old", "'1.1'");
        assert_eq!(last(render(spec, &live, &object("Thing", "name: t", "v: $(ref:K)"), &[]))["v"], "new");
    }
    let set = "{resolve: {set: [{select: {labels: {version: 1.10}}, path: /data/k, value: chosen}]}}";
    let objects = render(set, "", &(map("new", "'1.10'") + &map("old", "'1.1'")), &[]).json();
    assert_eq!([&objects[0]["data"]["k"], &objects[1]["data"]["k"]], ["chosen", "old"]);
}

#[test]
fn a_default_does_not_stand_in_for_a_misspelt_variable() {
    let input = object("ConfigMap", "name: app", "data: {count: $(ref:REPLICAS | default 1)}");
    let folder = Folder::with(&[("vars.env", "replicas=3\n")]);
    prerender(&["--var", "REPLCAS=3"], &input).fails(&["error[misspelt-name]", "`REPLICAS`", "`REPLCAS`"]);
    folder.prerender(&["--var-file", "vars.env"], &input).fails(&["`replicas` exists"]);
    render("{resolve: {env: [{name: REPLICA, value: 3}]}}", "", &input, &[]).fails(&["`REPLICA` exists"]);
    prerender(&["--var", "REPLCAS=3", "--waive", "misspelt-name"], &input).ok();

    // One command line serves many apps, so a variable that is merely unread is no fault.
    assert_eq!(prerender(&["--var", "REGION=eu", "--var", "REPLICAS2=3"], &input).stderr, "");
    let reads_both = input.replace("count:", "one: $(ref:REPLICA), count:");
    assert_eq!(prerender(&["--var", "REPLICA=3"], &reads_both).stderr, "");
}

#[test]
fn a_default_does_not_stand_in_for_a_misspelt_key_or_field() {
    let live = object("ConfigMap", "name: cluster, labels: {tier: gold}", "data: {replicas: '12', host1: a, hosts: b}");
    let read = |value: &str| render("{}", &live, &object("ConfigMap", "name: app", &format!("data: {{{value}}}")), &[]);
    for misspelt in ["replcias", "Replicas", "/data/replcias", "/metadata/lables/tier"] {
        read(&format!("k: '$(ref:configmap/cluster#{misspelt} | default 1)'")).fails(&["error[misspelt-name]"]);
    }
    for absent in ["host2", "host", "/metadata/annotations/tier"] {
        assert_eq!(read(&format!("k: '$(ref:configmap/cluster#{absent} | default 1)'")).json()[0]["data"]["k"], "1");
    }
    let renamed = "k: '$(ref:configmap/cluster#Replicas | default $(ref:configmap/cluster#replicas))'";
    assert_eq!(read(renamed).json()[0]["data"]["k"], "12");
}

#[test]
fn an_object_in_another_namespace_is_suggested_if_it_may_be_read() {
    let other = object("ConfigMap", "name: cluster, namespace: platform", "data: {domain: example.com}");
    let input = object("ConfigMap", "name: x, namespace: app", "data: {a: $(ref:configmap/cluster#domain)}");
    let hint = "did you mean `configmap/platform/cluster`?";
    render("{}", &other, &input, &[]).fails(&["ConfigMap app/cluster was not found", hint]);
    render("{}", "", &(other.clone() + &input), &[]).fails(&[hint]);
    assert!(!render("{}", &other, &input, &["--allow", "app"]).fails(&["was not found"]).contains("platform"));
}

#[test]
fn an_input_object_that_hides_another_value_in_the_fixtures_gets_a_note() {
    let cluster = |domain: &str| object("ConfigMap", "name: cluster", &format!("data: {{domain: {domain}, same: 1}}"));
    let run = |reference: &str, flags: &[&str]| {
        let app = object("Thing", "name: app", &format!("v: $(ref:{reference})"));
        let folder =
            Folder::with(&[("env/dev/c.yaml", &cluster("dev")), ("own/c.yaml", &cluster("prod")), ("app.yaml", &app)]);
        folder.prerender(&[&["--fixtures", "env/dev", "."], flags].concat(), "")
    };
    for reference in ["cm/cluster#domain", "cm/cluster", "cm/cluster#/data/domain"] {
        let warned = run(reference, &[]);
        assert_contains(
            &warned.stderr,
            &["note[shadowed-fixture]: `domain` of ConfigMap cluster", "own/c.yaml:5", "env/dev/c.yaml:5"],
        );
        warned.ok();
    }
    for reference in ["cm/cluster#same", "live:cm/cluster#domain"] {
        assert_eq!(run(reference, &[]).stderr, "");
    }
    assert_eq!(run("cm/cluster#domain", &["--allow", "other"]).stderr, "", "what may not be read isn't compared");
}

#[test]
fn a_secret_is_compared_with_its_fixture_decoded_and_never_shown() {
    let input = object("Secret", "name: s", "stringData: {a: abc, b: abc, c: $(ref:secret/s#a), d: $(ref:secret/s#b)}");
    let stderr = render("{}", &object("Secret", "name: s", "data: {a: YWJj, b: eHl6}"), &input, &[]).stderr;
    assert!(
        stderr.contains("`b` of Secret s") && !["`a`", "abc", "xyz", "eHl6"].iter().any(|text| stderr.contains(text)),
        "{stderr}"
    );
}

const LIVE_PASSWORD: &str = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: live-value}}";

#[test]
fn a_new_key_is_kept_until_there_is_a_live_value() {
    let input = object("Secret", "name: db", "data: {password: ZnJlc2g=, replication: bmV3}");
    let by_pattern = render("{}", LIVE_PASSWORD, &input, &["--preserve", "secret:db:/data/*"]);
    let as_a_whole = render("{}", LIVE_PASSWORD, &input, &["--preserve", "secret:db:/data"]);
    let by_flag = render("{}", LIVE_PASSWORD, &input, &["--keep-live", "secret:db:/data/*", "--strict"]);
    let by_config =
        render("{preserve: {keepLive: [/data/password, /data/replication]}}", LIVE_PASSWORD, &input, &["--strict"]);
    for run in [by_pattern, as_a_whole, by_flag, by_config] {
        assert_eq!(last(run)["data"], json!({"password": "bGl2ZS12YWx1ZQ==", "replication": "bmV3"}));
    }
    assert_eq!(last(render("{}", "", &input, &["--keep-live", "/data/*"]))["data"]["password"], "ZnJlc2g=");
}

#[test]
fn a_reference_to_a_preserved_field_gives_the_preserved_value() {
    let spec = "{resolve: {env: [{name: PW, valueFrom: {secretKeyRef: {name: db, key: password}}}]}}";
    for password in ["data: {password: ZnJlc2g=}\nstringData: {", "stringData: {password: fresh, ", "stringData: {"] {
        let input = object("Secret", "name: db", &format!("{password}url: 'db://$(ref:secret/db#password)'}}"))
            + &object("Secret", "name: copy", "stringData: $(ref:secret/db)")
            + &object("Secret", "name: client", "stringData: {url: $(ref:secret/copy#url), plain: $(ref:PW)}");
        for flag in ["--preserve", "--keep-live"] {
            let objects = render(spec, LIVE_PASSWORD, &input, &[flag, "secret:db:/data/password", "--strict"]).json();
            assert_eq!(objects[0]["stringData"], json!({"url": "db://live-value"}), "{password}");
            assert_eq!(objects[1]["stringData"], json!({"url": "db://live-value", "password": "live-value"}));
            assert_eq!(objects[2]["stringData"], json!({"url": "db://live-value", "plain": "live-value"}));
        }
    }
}

#[test]
fn that_holds_for_any_kind_and_a_value_that_never_settles_is_an_error() {
    let pool = |rest: &str| object("Pool", "name: p", &format!("spec: {{{rest}}}"));
    let reader = object("Thing", "name: t", "v: $(ref:pool/p#/spec/size)\ngone: $(ref:pool/p#/spec/zone | default 0)");
    let flags = ["--preserve", "pool:/spec/size", "--preserve", "pool:/spec/zone"];
    let thing = last(render("{}", &pool("size: 7"), &(pool("size: 2, zone: a") + &reader), &flags));
    assert_eq!([&thing["v"], &thing["gone"]], [7, 0]);
    render("{}", &pool("size: 7"), &pool("size: 2, zone: a, all: $(ref:pool/p#/spec | string)"), &flags)
        .fails(&["don't settle"]);
}

#[test]
fn annotations_that_people_write_are_resolved_and_those_of_hosts_are_not() {
    let annotations =
        "config.kubernetes.io/depends-on: /namespaces/$(ref:NS)/Secret/db, config.kubernetes.io/path: $(ref:NS).yaml";
    let input = object(
        "ConfigMap",
        &format!("name: a, annotations: {{{annotations}}}"),
        "data: {config.kubernetes.io/path: $(ref:NS)}",
    );
    let output = last(render("{}", "", &input, &["--var", "NS=shop"]));
    let expected = json!({"config.kubernetes.io/depends-on": "/namespaces/shop/Secret/db", "config.kubernetes.io/path": "$(ref:NS).yaml"});
    assert_eq!(
        [&output["metadata"]["annotations"], &output["data"]],
        [&expected, &json!({"config.kubernetes.io/path": "shop"})]
    );
    prerender(&["check"], &input).fails(&["left unresolved", "depends-on"]);
}

#[test]
fn each_source_of_a_value_from_must_exist() {
    let sources = "configMapKeyRef: {name: c, key: k}, secretKeyRef: {name: s, key: k}";
    let [map, secret] =
        [object("ConfigMap", "name: c", "data: {k: open}"), object("Secret", "name: s", "stringData: {k: closed}")];
    let variable = format!("{{resolve: {{env: [{{name: V, valueFrom: {{{sources}}}}}]}}}}");
    let inline = "{resolve: {inline: [{kind: Thing}], allowSecretsIn: [{kind: Thing}]}}";
    for (spec, value, strongest) in
        [(&*variable, "$(ref:V)".to_owned(), "open"), (inline, format!("{{valueFrom: {{{sources}}}}}"), "closed")]
    {
        let run = |live: &str| render(spec, live, &object("Thing", "name: t", &format!("spec: {{v: {value}}}")), &[]);
        assert_eq!(last(run(&[&*map, &secret].concat()))["spec"]["v"], strongest);
        run(&map).fails(&["Secret default/s was not found"]);
        run(&secret).fails(&["ConfigMap default/c was not found"]);
    }
}

#[test]
fn a_resolved_name_is_never_scanned_again() {
    let input = object("Thing", "name: $(ref:NAME)", "v: $(ref:NAME)");
    assert_eq!(last(render("{}", "", &input, &["--var", "NAME=$(ref:other)"]))["metadata"]["name"], "$(ref:other)");
}
