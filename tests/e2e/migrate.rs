//! `migrate --from openshift` beside the real `oc process`, and the real `tofu`'s outputs as variables.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::hosts::host;
use crate::support::{Folder, assert_contains, command, prerender, public_data, read, run};

/// What `oc` and we make of a template, or why we make nothing.
fn both(template: &str, parameter_files: &[&str]) -> (Vec<Value>, Result<Vec<Value>, String>) {
    let mut oc = command("oc");
    oc.args(["process", "--local", "--ignore-unknown-parameters", "-o", "json", "-f", "-"]);
    // For `oc` the first file wins.
    oc.args(parameter_files.iter().rev().flat_map(|file| ["--param-file", file]));
    // It no longer knows a Template by its first name, which we still read.
    let current = run(
        command("yq").args([r#".apiVersion = "template.openshift.io/v1""#, "-p", "yaml", "-o", "json", template]),
        "",
    )
    .ok();
    let theirs = run(&mut oc, current).json().remove(0)["items"].as_array().unwrap().clone();
    let migrated = prerender(&["migrate", "--from", "openshift", template], "");
    let arguments: Vec<&str> =
        ["-o", "json"].into_iter().chain(parameter_files.iter().flat_map(|file| ["--var-file", file])).collect();
    let ours = if migrated.code == 0 { prerender(&arguments, &migrated.stdout) } else { migrated };
    (theirs, if ours.code == 0 { Ok(ours.json()) } else { Err(ours.stderr) })
}

#[test]
fn the_public_templates_give_the_objects_that_oc_gives() {
    let Some(data) = public_data("templates") else { return };
    let (folder, sample) = (Folder::with(&[]), data.join("ods-core/ods-core.env.sample"));
    let files = |name: &str| std::fs::read_dir(data.join(name)).unwrap().map(|entry| entry.unwrap().path());
    let (mut same, mut total) = (0, 0);
    for path in files("library").chain(files("ods-core")).filter(|path| *path != sample) {
        let shared = path.parent().filter(|parent| parent.ends_with("ods-core")).map(|_| sample.as_path());
        let is_given = |name: &str| {
            shared.is_some_and(|file| {
                read(file)
                    .lines()
                    .any(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with('=') && rest.len() > 3))
            })
        };
        // Each side would make up its own value for these, or have none.
        let open = r#".parameters[] | select((.value // "") == "" and (.required or .generate)) | .name"#;
        let names = run(command("yq").args(["-p", "yaml", "-r", open]).arg(&path), "").ok();
        let lines = names.lines().filter(|name| !is_given(name)).map(|name| format!("{name}=Z2l2ZW4x\n"));
        // The sample's stand-ins for these aren't base64, so a server would refuse them, and so do we.
        let encoded = "CD_USER_PWD_B64=Z2l2ZW4x\nPIPELINE_TRIGGER_SECRET_B64=Z2l2ZW4x\n";
        let own = folder.write("own.env", encoded.to_owned() + &lines.collect::<String>());
        let parameter_files: Vec<&str> = shared.and_then(Path::to_str).into_iter().chain([&*own]).collect();
        match both(path.to_str().unwrap(), &parameter_files) {
            (theirs, Ok(ours)) => {
                theirs.iter().zip(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours, "{}", path.display()));
                assert_eq!(theirs.len(), ours.len());
                same += 1;
            }
            (_, Err(message)) => println!("{}: {message}", path.display()),
        }
        total += 1;
    }
    println!("{same} of {total} templates give the same objects");
    assert!(total >= 40 && same * 100 >= total * 95, "{same} of {total}");
}

#[test]
fn each_rule_of_a_template_is_as_in_oc() {
    let values = json!({"N": "3", "ZEROS": "007", "LIST": "[1, \"a\"]", "FLAG": "true", "TEXT": "a: b", "QUOTED": "\"q\"", "B64": "aGk=", "REF": "$(ref:N)"});
    let mut parameters: Vec<Value> =
        values.as_object().unwrap().iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    parameters.extend([json!({"name": "EMPTY"}), json!({"name": "GIVEN", "value": "default", "required": true})]);
    let each = |form: &str| {
        Vec::from_iter(parameters.iter().map(|parameter| form.replace('@', parameter["name"].as_str().unwrap())))
    };
    let mut objects = vec![
        json!({"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a", "namespace": "${GIVEN}", "labels": {"app": "own", "kept": "k"}},
            "spec": {"typed": each("${{@}}"), "text": each("${@}"), "mixed": each("$${@}${@} ${{@}} ${UNDECLARED} $(ref:@) $(@)")}, "status": {"a": 1}}),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "fixed", "creationTimestamp": null}, "data": {"k": "${B64}"}}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "s"}, "spec": {"ports": [{"port": "${{N}}", "targetPort": "${N}"}, {"targetPort": "${{N}}"}]}}),
    ];
    let source = read("src/commands/migrate/openshift.rs");
    let table = source.split("const GROUPS").nth(1).and_then(|rest| rest.split("];\n").next()).unwrap();
    let kinds = table.split([' ', '"']).filter(|word| word.starts_with(|letter: char| letter.is_ascii_uppercase()));
    objects.extend(
        kinds.chain(["Pod"]).map(|kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "old"}})),
    );
    let template = json!({"apiVersion": "v1", "kind": "Template", "labels": {"app": "${GIVEN}-1"}, "parameters": parameters, "objects": objects});
    let folder = Folder::with(&[("t.json", &template.to_string()), ("p.env", "# note\nexport GIVEN=\"shop\"\n")]);
    folder.write(
        "t.yaml",
        run(
            command("yq").args(["-P", "-o", "yaml", "(.. | select(tag == \"!!str\")) style=\"double\""]),
            template.to_string(),
        )
        .ok(),
    );
    for file in ["t.json", "t.yaml"] {
        let (theirs, ours) = both(&folder.path(file), &[&folder.path("p.env")]);
        let ours = ours.unwrap();
        theirs.iter().zip(&ours).for_each(|(theirs, ours)| assert_eq!(theirs, ours));
        assert!(ours.len() == objects.len() && ours.len() > 30);
    }
}

#[test]
fn a_modules_outputs_feed_a_render() {
    let outputs = "output \"replicas\" { value = 3 }\noutput \"zones\" { value = [\"a\", \"b\"] }\noutput \"db\" { value = { host = \"h\", tls = true } }
output \"password\" {\n  value = \"hunter2-x\"\n  sensitive = true\n}\n";
    let folder = Folder::with(&[("main.tf", outputs)]);
    run(
        host("bash", &folder)
            .args(["-ec", "tofu init && tofu apply -auto-approve && tofu output -json > outputs.json"]),
        "",
    )
    .ok();
    let app = "---\n{apiVersion: a/v1, kind: A, spec: [$(ref:replicas), $(ref:zones), '$(ref:db#/tls)']}\n---\n{apiVersion: v1, kind: Secret, stringData: {k: $(ref:password)}}";
    let objects = folder.prerender(&["--var-file", "outputs.json", "-o", "json"], app).json();
    assert_eq!(json!([objects[0]["spec"], objects[1]["stringData"]["k"]]), json!([[3, ["a", "b"], true], "hunter2-x"]));
    let report = folder.prerender(&["explain", "--var-file", "outputs.json"], app).ok();
    assert_contains(&report, &["outputs.json:", "(secret)"]);
    assert!(!report.contains("hunter2"));
}
