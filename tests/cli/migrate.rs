//! `migrate`. The end-to-end tests compare OpenShift's Templates with `oc`.

use serde_json::{Value, json};

use crate::support::{Folder, Run, assert_contains, config_map, prerender, public_data, read};

fn migrate(from: &str, text: &str) -> Run {
    prerender(&["migrate", "--from", from], text)
}

/// The objects that come of migrating and rendering. A second migration must change nothing.
#[track_caller]
fn rendered(from: &str, text: &str, flags: &[&str]) -> Vec<Value> {
    let migrated = migrate(from, text).ok();
    assert_eq!(migrate(from, &migrated).ok(), migrated);
    prerender(&[&["-o", "json"], flags].concat(), &migrated).json()
}

fn thing(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: t\nspec: {spec}\n")
}

#[test]
fn each_of_fluxs_operators_gives_its_result_or_is_refused() {
    let flags = ["--var", "v=Ab.c.D", "--var", "e=", "--var", "w=other"];
    for (written, result) in [
        ("${v}", "Ab.c.D"),
        ("a-${v}-$v-$(v)-$", "a-Ab.c.D-$v-$(v)-$"),
        ("$${v} $$ $$$$ $$${v} $$$$${v}", "${v} $ $$ $Ab.c.D $$Ab.c.D"),
        ("${u=d} ${u:=d} ${u:-d} ${u:+d} ${u:?d}", "d d d d d"),
        ("${v=d} ${v:+d} ${e:=d} ${e=d} <${u:=}>", "Ab.c.D Ab.c.D d d <>"),
        ("${u:-${w}} ${u:-${x:-deep}}", "other deep"),
        (r#"${u:=a "b": c | d) #e $$}"#, r#"a "b": c | d) #e $$"#),
        ("${v^^} ${v,,}", "AB.C.D ab.c.d"),
        (r"${v//./-} ${v//./} ${v//./\/}", "Ab-c-D AbcD Ab/c/D"),
        ("${v/./-} ${v/./} ${v/x/y}", "Ab-c.D Abc.D Ab.c.D"),
    ] {
        for spec in [format!("'{written}'"), json!(written).to_string(), format!("|-\n  {written}")] {
            assert_eq!(rendered("flux", &thing(&spec), &flags)[0]["spec"], result, "{spec}");
        }
    }
    let unmatched = [
        "${#v}",
        "${v^}",
        "${v,}",
        "${v:1}",
        "${v:1:2}",
        "${v#p}",
        "${v##p}",
        "${v%p}",
        "${v%%p}",
        "${1}",
        "${v/#p/r}",
        "${v/%p/r}",
        "${v//${w}/r}",
        "${u:-a${w}}",
    ];
    for written in unmatched {
        migrate("flux", &thing(&format!("|\n  first\n  {written}"))).fails(&["no equivalent", "<stdin>:7"]);
    }
    for written in ["${v-w}", "${v+w}", "${a.b}", "${a[0]}", "${}", "${{v}}", "${v", "${v//p}"] {
        migrate("flux", &thing(&format!("'{written}'"))).fails(&["Flux can't read"]);
    }
    migrate("flux", &thing("\n  ${k}: v")).fails(&["in a key", "<stdin>:6"]);
}

#[test]
fn flux_files_keep_their_other_bytes_and_may_opt_out() {
    let text = "# head\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a} # ${in_comment}\r\ndata:\r\n  a: &x  \"${v}\"  # why\r\n  b: *x\r\n  c: >-\r\n    folded ${v}\r\n    text\r\n";
    assert_eq!(migrate("flux", text).ok(), text.replace("${v}", "$(ref:v)"));
    let opted_out =
        thing("$${a} ${b}").replace("name: t", "name: t\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}");
    let never_substituted = format!(
        "{}  prune: true\n---\n{}",
        KUSTOMIZATION.split("  postBuild").next().unwrap(),
        thing("$$ ${PORT:-80}")
    );
    for text in [opted_out, never_substituted] {
        assert_eq!(migrate("flux", &text).ok(), text);
    }
    assert_eq!(rendered("flux", r#"{"apiVersion": "v1", "kind": "A", "spec": "$${a}"}"#, &[])[0]["spec"], "${a}");
}

const KUSTOMIZATION: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  postBuild:
    substitute: {count: '3', both: literal, q: '\"', lines: \"a\\nb\"}
    substituteFrom:
    - {kind: ConfigMap, name: vars}
    - {kind: ConfigMap, name: absent, optional: true}
    - {kind: Secret, name: private}
---\n";

#[test]
fn a_kustomizations_post_build_becomes_the_render() {
    let live = Folder::with(&[(
        "live.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux-system}, data: {region: eu, both: live}}\n---
{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: flux-system}, stringData: {token: c2VjcmV0}}",
    )]);
    let app = thing(
        "\n  count: '${count}'\n  text: ${q}${count}${q}\n  rest: ${region} ${both} ${lines}\n  unknown: ${region}",
    );
    let text = format!("{KUSTOMIZATION}{app}---\napiVersion: v1\nkind: Secret\ndata:\n  token: ${{token}}\n");
    let objects = rendered("flux", &text, &["--fixtures", &live.path("live.yaml")]);
    assert_eq!(objects[1]["spec"], json!({"count": 3, "text": "3", "rest": "eu literal ab", "unknown": "eu"}));
    assert_eq!(objects[2]["data"]["token"], "c2VjcmV0");
    let not_base64 = "apiVersion: v1\nkind: Secret\ndata:\n  k: ${v}\n";
    prerender(&["--strict", "--var", "v=not_base64"], &migrate("flux", not_base64).ok())
        .fails(&["a server will refuse"]);
    let warnings =
        ["Flux gives a number for `count`", "line breaks in `lines`", "secret/private#region", "remove `postBuild`"];
    assert_contains(&migrate("flux", &text).stderr, &warnings);
    migrate("flux", &[KUSTOMIZATION, &KUSTOMIZATION.replace("vars", "others")].concat())
        .fails(&["one Render can't serve both"]);
}

#[test]
fn a_value_that_migrate_cannot_see_comes_out_as_flux_gives_it() {
    let vars = config_map("vars, namespace: flux-system", r#"{host: "db\n", size: "3", zone: z, id: '"007"'}"#);
    let live = Folder::with(&[("live.yaml", &vars)]);
    let kustomization = KUSTOMIZATION.replace("    - {kind: Secret, name: private}\n", "");
    let text =
        kustomization.clone() + &thing("\n  url: ${host}:5432\n  size: ${size}\n  name: ${zone}.${host}.${zone}");
    let objects = rendered("flux", &text, &["--fixtures", &live.path("live.yaml")]);
    assert_eq!(objects[1]["spec"], json!({"url": "db:5432", "size": 3, "name": "z.db.z"}));
    migrate("flux", &(kustomization.clone() + &thing("${size}00"))).fails(&["as one number"]);
    let quoted = config_map("c", r#"{a: '${nope:="5"}', b: '${nope:=""}', c: '${id}'}"#);
    let objects = rendered("flux", &(kustomization.clone() + &quoted), &["--fixtures", &live.path("live.yaml")]);
    assert_eq!(objects[1]["data"], json!({"a": "5", "b": "", "c": "007"}));
    migrate("flux", &(kustomization + &thing("${mark}${size}${mark}"))).fails(&["if `mark` is a quote"]);
}

#[test]
fn every_public_flux_file_keeps_its_other_bytes() {
    let Some(folder) = public_data("flux") else { return };
    let (mut changed, mut refused) = (0, 0);
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let (before, run) = (read(&path), prerender(&["migrate", "--from", "flux", path.to_str().unwrap()], ""));
        if run.code != 0 {
            run.fails(&[path.to_str().unwrap()]);
            refused += 1;
            continue;
        }
        assert_eq!(migrate("flux", &run.stdout).ok(), run.stdout);
        let after = run.stdout.split("---\napiVersion: prerender.krm/v1").next().unwrap();
        let lines: Vec<&str> = after.lines().filter(|line| !line.starts_with("# prerender: ")).collect();
        // These files use no operator, so the expected text is easy to make.
        let expected = |line: &str| {
            let with_references = |part: &str| {
                let mut pieces = part.split("${");
                pieces.next().unwrap().to_owned()
                    + &pieces.map(|piece| format!("$(ref:{}", piece.replacen('}', ")", 1))).collect::<String>()
            };
            line.split("$$").map(with_references).collect::<Vec<_>>().join("$")
        };
        assert_eq!(lines.len(), before.lines().count(), "{}", path.display());
        for (old, new) in before.lines().zip(lines) {
            let is_comment =
                |line: &str| line.find('#').is_some_and(|at| line.find('$').is_some_and(|dollar| at < dollar));
            let new = new.replace(" | yaml)", ")");
            assert!(new == expected(old) || (new == old && is_comment(old)), "{}:\n{old}\n{new}", path.display());
        }
        changed += usize::from(after != before);
    }
    assert!(changed > 60 && refused == 0, "{changed} changed, {refused} refused");
}

const TEMPLATE: &str = "# The shop.
apiVersion: template.openshift.io/v1
kind: Template
labels: {app: '${NAME}'}
parameters:
- {name: NAME, value: web}
- {name: HOST, required: true}
- {name: PASSWORD, generate: expression, from: '[a-z]{8}'}
objects:
  # The way in.
  - apiVersion: v1
    kind: Route
    metadata:
      name: ${NAME} # why
      namespace: fixed
    spec:
      host: ${HOST}
      script: |
        echo ${HOME} ${PASSWORD}

  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
";

#[test]
fn a_templates_objects_are_unwrapped_with_their_comments() {
    let run = migrate("openshift", TEMPLATE);
    assert_contains(&run.stderr, &["`PASSWORD` is no longer generated", "--keep-live"]);
    let route = "# The shop.\n# The way in.\napiVersion: route.openshift.io/v1\nkind: Route\nmetadata:\n  name: $(ref:NAME) # why\n  labels:\n    app: $(ref:NAME)\n";
    assert!(run.stdout.starts_with(route), "{}", run.stdout);
    let objects = rendered("openshift", TEMPLATE, &["--var", "HOST=h", "--var", "PASSWORD=p", "--strict"]);
    assert_eq!((objects.len(), &objects[0]["spec"]), (2, &json!({"host": "h", "script": "echo ${HOME} p\n"})));
    prerender(&["--var", "HOST="], &run.stdout).fails(&["`$(ref:HOST)` is empty", "no variable `PASSWORD`"]);
    let commented = TEMPLATE.replace("value: web}", "value: web} # Short.") + "  # - kind: Disabled\n";
    assert!(
        migrate("openshift", &commented).ok().starts_with("# The shop.\n# Short.\n# - kind: Disabled\n# The way in.\n")
    );
    prerender(&["--strict"], TEMPLATE).fails(&["migrate --from openshift"]);
    migrate("openshift", &TEMPLATE.replace("host:", "${NAME}:")).fails(&["in a key", "<stdin>:17"]);
}

#[test]
fn one_faulty_file_keeps_all_from_being_written_and_a_second_run_changes_nothing() {
    let other = TEMPLATE.replace("value: web", "value: api").replace("name: c}", "name: d}");
    let faulty = TEMPLATE.replace("host:", "${NAME}:");
    let folder =
        Folder::with(&[("app/a.yml", TEMPLATE), ("app/b.yml", &other), ("app/c.yml", &faulty), ("one.yml", TEMPLATE)]);
    let write = |path: &str| folder.prerender(&["migrate", "--from", "openshift", "--write", path], "");
    let untouched = folder.files_in("");
    write("app").fails(&["app/c.yml:17", "no file was changed"]);
    assert_eq!(folder.files_in(""), untouched);
    folder.write("app/c.yml", "{apiVersion: v1, kind: Template, parameters: [{name: NEW, value: n1}], objects: [{apiVersion: v1, kind: A, metadata: {name: '${NEW}'}}]}");
    write("app").ok();
    write("one.yml").ok();
    let before = folder.files_in("");
    ["app", "one.yml"].into_iter().for_each(|path| assert_contains(&write(path).stderr, &["no file was changed"]));
    assert_eq!(folder.files_in(""), before);
    let names = |path: &str| {
        let objects = folder.prerender(&[path, "-o", "json", "--var", "HOST=h", "--var", "PASSWORD=p"], "").json();
        Vec::from_iter(objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())).join(" ")
    };
    assert_eq!([names("app"), names("one.yml")], ["web c api d n1", "web c"]);
}

#[test]
fn only_a_config_that_defines_variables_is_taken_from_a_pipe() {
    let migrated = migrate("openshift", TEMPLATE).ok();
    for more in ["\n  fixtures: [/etc]\n  resolve:\n", "\n  resolve:\n    allowSecretsIn: [{}]\n"] {
        prerender(&["--var", "HOST=h", "--var", "PASSWORD=p"], &migrated.replace("\n  resolve:\n", more))
            .fails(&["on stdin is not used"]);
    }
}

fn mustache(rest: &str) -> String {
    let env = "[{name: host, value: a/b}, {name: count, value: 3}, {name: digits, value: '7'}, {name: db, value: {port: 5432}},
    {name: extra, optional: true, valueFrom: {configMapKeyRef: {name: absent, key: k}}}]";
    format!(
        "apiVersion: deploy.razee.io/v1alpha2\nkind: MustacheTemplate\nmetadata: {{name: m, namespace: shop}}\nspec:\n  env: {env}\n{rest}\n"
    )
}

#[test]
fn a_mustache_templates_objects_get_its_variables_and_namespace() {
    let live = Folder::with(&[(
        "live.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: shop}, data: {zone: z1}}",
    )]);
    let text = mustache(
        "  envFrom: [{configMapRef: {name: vars}}]
  templates:
  - {apiVersion: a/v1, kind: A, spec: {text: '{{ count }}', raw: '{{{host}}} {{& host }}', dotted: ':{{db.port}}{{! why }}{{extra}}', zone: '{{zone}}'}}
  strTemplates:
  - |
    apiVersion: a/v1
    kind: B # kept {{count}}
    metadata: {namespace: own}
    spec:
      bare: {{ count }}
      digits: {{digits}}
      quoted: \"{{ db.port }}\"
      word: yes
      url: http://{{host}}",
    );
    let objects = rendered("razee", &text, &["--fixtures", &live.path("live.yaml")]);
    assert_eq!(objects[0]["spec"], json!({"text": "3", "raw": "a/b a/b", "dotted": ":5432", "zone": "z1"}));
    assert_eq!(
        objects[1]["spec"],
        json!({"bare": 3, "digits": 7, "quoted": "5432", "word": "yes", "url": "http://a/b"})
    );
    assert_eq!([0, 1].map(|at| &objects[at]["metadata"]["namespace"]), ["shop", "own"]);
    let run = migrate("razee", &text);
    assert_contains(&run.stdout, &["kind: B # kept {{count}}"]);
    assert_contains(&run.stderr, &["Mustache escapes `host`", "<stdin>:20", "in `zone`"]);
    assert!(!run.stderr.contains("`count`"));
    let markup = |tag: &str| mustache(&format!("  templates: [{{apiVersion: a/v1, kind: A, spec: '<br>{tag}'}}]"));
    migrate("razee", &markup("{{ host }}")).fails(&["error[unfinished-migration]", "escapes `host`"]);
    migrate("razee", &markup("{{& host }}")).ok();

    let custom = mustache(
        "  custom-tags: ['<%', '%>']\n  templates: [{apiVersion: a/v1, kind: A, spec: '<% count %> {{ count }}'}]",
    );
    assert_eq!(rendered("razee", &custom, &["--fixtures", &live.path("live.yaml")])[0]["spec"], "3 {{ count }}");
}

#[test]
fn what_mustache_can_do_beyond_values_is_refused_with_its_line() {
    for (tag, cause) in [
        ("{{#list}}x{{/list}}", "a section"),
        ("{{ eq a b }}", "a helper"),
        ("{{> other}}", "a partial"),
        ("{{ open", "never closed"),
    ] {
        migrate("razee", &mustache(&format!("  strTemplates:\n  - |\n    kind: A\n    spec: {tag}")))
            .fails(&[cause, "<stdin>:10"]);
    }
    migrate("razee", &mustache("  templates:\n  - kind: A\n    '{{host}}': v")).fails(&["in a key", "<stdin>:9"]);
    migrate("razee", &mustache("  strTemplates:\n  - |\n    kind: A\n    {{host}}: v"))
        .fails(&["in a key", "<stdin>:10"]);
}

#[test]
fn the_manuals_examples_are_what_migrate_prints() {
    let page = read("docs/migrating.md");
    let blocks: Vec<&str> = page.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), 8);
    for (from, pair) in ["flux", "openshift", "razee", "avp"].into_iter().zip(blocks.chunks(2)) {
        assert_contains(
            &migrate(from, pair[0]).ok(),
            &pair[1].lines().filter(|line| !line.contains('…')).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn a_named_object_whose_kind_ends_in_list_is_migrated() {
    let object = "{apiVersion: x.io/v1, kind: AllowList, metadata: {name: a}, items: ['a-${B}']}";
    assert_contains(&prerender(&["migrate", "--from", "flux"], object).ok(), &["a-$(ref:B"]);
}

#[test]
fn flux_reads_its_variables_in_the_kustomizations_namespace() {
    let input = "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: other}, data: {COUNT: abc}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux}, data: {COUNT: '3'}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: k, namespace: flux},
 spec: {postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}}}
---
{apiVersion: x.io/v1, kind: W, metadata: {name: w}, count: '${COUNT}'}";
    let migrated = prerender(&["migrate", "--from", "flux"], input).ok();
    assert_eq!(prerender(&["-o", "json"], &migrated).json()[3]["count"], 3);
}

#[test]
fn a_razee_value_that_looks_like_a_reference_stays_text() {
    let input = "{apiVersion: deploy.razee.io/v1alpha2, kind: MustacheTemplate, metadata: {name: t},
 spec: {env: [{name: A, value: 'x$(ref:B)'}, {name: B, value: b}],
   templates: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: '{{{A}}}'}}]}}";
    let migrated = prerender(&["migrate", "--from", "razee"], input).ok();
    assert_eq!(prerender(&["-o", "json"], &migrated).json()[0]["data"]["a"], "x$(ref:B)");
}

#[test]
fn a_generated_parameter_in_a_label_is_warned_of() {
    let input = "{apiVersion: template.openshift.io/v1, kind: Template, labels: {id: '${ID}'},
 parameters: [{name: ID, generate: expression}], objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}]}";
    assert_contains(&prerender(&["migrate", "--from", "openshift"], input).stderr, &["`ID` is no longer generated"]);
}

#[test]
fn nothing_is_rewritten_if_a_path_is_wrong() {
    let object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${A}'}}";
    let folder = Folder::with(&[("app/a.yaml", object), ("empty/notes.txt", "")]);
    folder.prerender(&["migrate", "--from", "flux", "--write", "app", "nope"], "").fails(&["can't read nope"]);
    assert_eq!(folder.read("app/a.yaml"), object);
    folder.prerender(&["migrate", "--from", "flux", "--write", "empty"], "").fails(&["no objects to migrate"]);
}

/// Migrates a folder with this kustomization, whose other files have placeholders.
fn migrate_kustomization(kustomization: &str, flags: &[&str]) -> (Run, Folder) {
    let folder = Folder::with(&[
        ("flux.yaml", KUSTOMIZATION),
        ("app/kustomization.yaml", kustomization),
        ("app/app.conf", "url=https://${both}\n"),
        ("app/plain.conf", "url=https://example.com\n"),
        ("app/patch.yaml", "- {op: add, path: /data/a, value: '${both}'}\n"),
        ("app/object.yaml", &thing("a-${both}")),
    ]);
    (folder.prerender(&[&["migrate", "--from", "flux", "--write", "flux.yaml", "app"], flags].concat(), ""), folder)
}

#[test]
fn a_placeholder_that_would_stay_in_a_generators_file_or_a_patch_is_an_error() {
    for (kustomization, file) in [
        ("configMapGenerator: [{name: a, files: [key=app.conf]}]", "app.conf"),
        ("configMapGenerator: [{name: a, envs: [app.conf]}]", "app.conf"),
        ("configMapGenerator: [{name: a, files: [patch.yaml]}]", "patch.yaml"),
        ("patches: [{path: patch.yaml}]", "patch.yaml"),
        ("patchesJson6902: [{path: app.conf}]", "app.conf"),
    ] {
        migrate_kustomization(kustomization, &[]).0.fails(&["error[unfinished-migration]", file]);
        migrate_kustomization(kustomization, &["--waive", "unfinished-migration"]).0.ok();
    }
}

#[test]
fn what_flux_leaves_alone_in_a_kustomization_stays_and_is_no_error() {
    let off = "{annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}";
    let sources = "name: a, files: [app.conf, patch.yaml], literals: ['a=$$ ${b}']";
    for kustomization in [
        "configMapGenerator: [{name: a, files: [plain.conf, object.yaml]}]".to_owned(),
        format!("secretGenerator: [{{{sources}}}]"),
        format!("configMapGenerator: [{{{sources}, options: {off}}}]"),
        format!("generatorOptions: {off}\nconfigMapGenerator: [{{{sources}}}]"),
    ] {
        let (run, folder) = migrate_kustomization(&kustomization, &[]);
        run.ok();
        assert_eq!(folder.read("app/kustomization.yaml"), kustomization);
        assert_contains(&folder.read("app/object.yaml"), &["a-$(ref:both)"]);
    }
}

#[test]
fn a_value_loses_its_line_breaks_as_it_does_under_flux() {
    let input =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {host: \"a.example\\n\", count: \"3\\n\"}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: k},
 spec: {postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}}}
---\n";
    let objects =
        rendered("flux", &(input.to_owned() + &thing("\n  url: https://${host:=b}/\n  count: ${count}")), &[]);
    assert_eq!(objects[2]["spec"], json!({"url": "https://a.example/", "count": 3}));
}

#[test]
fn what_would_get_another_value_is_an_error() {
    let patched = KUSTOMIZATION.replace("  postBuild:", "  patches: [{patch: 'spec: {postBuild: {}}'}]\n  postBuild:");
    migrate("flux", &patched).fails(&["error[unfinished-migration]", "gives others a `postBuild`"]);
    migrate("flux", &thing("${quote}${a}${quote}")).fails(&["error[unfinished-migration]", "`quote` is a quote"]);
    migrate("flux", &thing("${app}.${zone}.${app}")).ok();
    let beside = |name: &str| {
        let config = crate::support::config(&format!("{{resolve: {{env: [{{name: {name}, value: api}}]}}}}"));
        migrate("openshift", &format!("{TEMPLATE}---\n{config}"))
    };
    beside("NAME").fails(&["error[unfinished-migration]", "beats this Template's default"]);
    beside("HOST").ok();
}

#[test]
fn a_folder_of_which_flux_takes_other_files_than_a_render_is_refused() {
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "j"}}"#;
    for (file, text) in [("app/.shared/hidden.yaml", &*config_map("h", "{}")), ("app/sample.json", json)] {
        let folder = Folder::with(&[("app/a.yaml", &config_map("a", "{}")), ("app/.notes.yaml", "a: b"), (file, text)]);
        folder.run("migrate --from flux app", "").fails(&["error[unfinished-migration]", file]);
        folder.write("app/kustomization.yaml", "resources: [a.yaml]");
        folder.run("migrate --from flux app", "").ok();
    }
}

#[test]
fn a_post_build_with_no_variables_leaves_a_script_alone() {
    let head = KUSTOMIZATION.split("    substitute:").next().unwrap();
    let text = format!("{head}    substitute: {{}}\n{}", config_map("script", "{run: 'echo $$ ${DAYS:-1}'}"));
    assert_eq!(migrate("flux", &text).ok(), text);
    assert_contains(
        &migrate("flux", &text.replace("substitute: {}", "substituteStrategy: Always")).ok(),
        &["$(ref:DAYS"],
    );
}

#[test]
fn a_result_that_differs_from_fluxs_is_refused_and_no_secret_is_quoted() {
    let head = KUSTOMIZATION.split("    substituteFrom:").next().unwrap();
    let other = head.replace("name: apps", "name: other").replace("count: '3'", "size: big");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: '${size:=hunter2}'}}";
    let text = format!("{head}---\n{other}---\n{}---\n{secret}", thing("${size:=small}"));
    let said =
        migrate("flux", &text).fails(&[r#"Flux gives "small", and the migrated files would give "big""#, "Secret s"]);
    assert!(!said.contains("hunter2"), "{said}");
}
