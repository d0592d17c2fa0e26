//! Odd files and odd YAML. The end-to-end tests compare with kubectl itself.

use serde_json::json;

use crate::support::{Folder, assert_contains, command, prerender, run};

const HEAD: &str = "apiVersion: x.io/v1\nkind: W\nmetadata: {name: w}\n";

#[test]
fn a_comment_may_follow_a_quote_and_stays_one_after_an_edit() {
    let text = format!(
        "{HEAD}a: \"v\"# one\nb: [\"$(ref:V | number)\"# two\n  , \"$(ref:U | optional)\"# three\n  ]# four\nc: '$(ref:V | number)'# five\n"
    );
    let written = prerender(&["--var", "V=1"], &text).ok();
    assert_contains(&written, &["a: \"v\"# one", "# two", "# three", "# four", "c: 1 # five"]);
    let object = prerender(&["-o", "json"], &written).json().remove(0);
    assert_eq!(json!([object["a"], object["b"], object["c"]]), json!(["v", [1], 1]));
}

#[test]
fn lines_inside_brackets_may_be_indented_with_tabs_and_no_others() {
    let text = format!("{HEAD}s:\n- {{\n\t\"a\": \"$(ref:V)\",\n\t\"b\": [\n\t\t\"c\"\n\t]\n  }}\n");
    assert_eq!(prerender(&["--var", "V=v"], &text).ok(), text.replace("$(ref:V)", "v"));
    prerender(&[], &format!("{HEAD}a:\n\tb: 1\n")).fails(&["tabs", "<stdin>:5"]);
    prerender(&[], &format!("{HEAD}a:\n\t[b]\n")).fails(&["tabs", "<stdin>:5"]);
}

#[test]
fn what_kubectl_reads_otherwise_is_read_so_or_refused() {
    let object = prerender(&["-o", "json"], &format!("{HEAD}d: .5_0\ne: 0b-1\nf: ._5\n")).json().remove(0);
    assert_eq!(json!([object["d"], object["e"], object["f"]]), json!([0.5, -1, "._5"]));
    assert_eq!(prerender(&["-o", "json"], &format!("{HEAD}a: |+\n  b\n  ")).json()[0]["a"], "b\n\n");
    for (line, cause) in
        [("a: {?foo: bar}", "start of a key"), ("b: [?x]", "start of a key"), ("c: &an:chor value", "anchor's name")]
    {
        prerender(&[], &format!("{HEAD}{line}\n")).fails(&[cause]);
    }
    assert_contains(&prerender(&["--var", "V=0b-1"], &format!("{HEAD}a: $(ref:V)\n")).ok(), &["a: \"0b-1\""]);
}

#[test]
fn check_reports_what_we_read_and_kubectl_refuses() {
    for (lines, place) in [
        ("a: {url: http://h/p?q=1}\n", ":4"),
        ("a:\n-\tb\n", ":5"),
        ("a: [:x]\n", ":4"),
        ("a: &x.y 1\n", ":4"),
        ("a: |\n  \tx\n", ":4"),
        ("--- {apiVersion: x.io/v1, kind: W}\n", ":4"),
    ] {
        let text = [HEAD, lines].concat();
        assert_eq!(prerender(&[], &text).ok(), text);
        prerender(&["check"], &text).fails(&["kubectl can't read this", &format!("<stdin>{place}")]);
    }
    prerender(&["check"], &format!("{HEAD}a:\tb\t# c\td\nc: |2\n  \tx\nd: [\n\ta, 'b?']\n")).ok();
}

#[test]
fn a_hidden_file_of_some_tools_settings_is_skipped() {
    let folder = Folder::with(&[
        ("app.yaml", HEAD),
        (".linter.yml", "apiVersion: lint.example.com/v1\nkind: Config\nstrict: true\n"),
    ]);
    let run = folder.prerender(&["."], "");
    assert_contains(&run.stderr, &["skipped", ".linter.yml"]);
    assert_eq!(run.ok(), HEAD);
    folder.write(".object.yaml", HEAD);
    assert_eq!(folder.prerender(&[".", "-o", "json"], "").json().len(), 2);
}

#[cfg(unix)]
#[test]
fn what_cannot_be_read_in_a_folder_is_named_with_its_cause() {
    let folder = Folder::with(&[("d/a.yaml", HEAD)]);
    run(command("mkfifo").arg(folder.path("d/b.yaml")), "").ok();
    folder.prerender(&["d"], "").fails(&["d/b.yaml is not a regular file"]);
    std::os::unix::fs::symlink("nope", folder.path("d/c.yaml")).unwrap();
    folder.prerender(&["d"], "").fails(&["d/c.yaml: No such file or directory"]);
}

#[test]
fn a_bare_list_of_objects_in_a_folder_is_an_error_and_a_json_patch_is_skipped() {
    let folder = Folder::with(&[("a.yaml", HEAD), ("patch.json", r#"[{"op": "remove", "path": "/a"}]"#)]);
    assert_eq!(folder.prerender(&["."], "").ok(), HEAD);
    folder.write("b.json", r#"[{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}}]"#);
    folder.prerender(&["."], "").fails(&["b.json", "expected a Kubernetes object"]);
}

#[test]
fn a_lone_dash_in_brackets_and_a_comment_right_after_a_separator_are_read() {
    let text = format!("{HEAD}args: [apply, -f, -, x, {{a: -}}, -]\n---# c\n{}", HEAD.replace("name: w", "name: v"));
    assert_eq!(prerender(&[], &text).ok(), text);
    let objects = prerender(&["-o", "json"], &text).json();
    assert_eq!((objects.len(), &objects[0]["args"]), (2, &json!(["apply", "-f", "-", "x", {"a": "-"}, "-"])));
    prerender(&[], &format!("{HEAD}a: [{}]\n", "-, ".repeat(201))).fails(&["at most 200 places"]);
}

#[test]
fn no_object_is_lost_to_a_faulty_separator() {
    let other = HEAD.replace("name: w", "name: v");
    prerender(&[], &format!("{HEAD}---{other}")).fails(&["one object would be lost", "<stdin>:4"]);
    prerender(&[], &format!("{HEAD}{other}")).fails(&["is a `---` missing?"]);
    prerender(&[], "kind: ConfigMap\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: w}\n").ok();
    let ended = format!("{HEAD}...\n{other}");
    prerender(&["check"], &ended).fails(&["a document after `...` is dropped"]);
    assert_eq!(prerender(&[], &ended).ok(), format!("{HEAD}...\n---\n{other}"));
}
