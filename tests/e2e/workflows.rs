//! The scripts of the actions and the workflows. GitHub and GitLab can't be reached, so `gh` and `curl` are stand-ins.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::fleet::{example, shell};
use crate::support::cluster::Cluster;
use crate::support::hosts::{copy, edit, host};
use crate::support::{BINARY, Folder, Run, assert_contains, command, repository, run};

/// It notes each call in `calls`, answers from files, and keeps what is posted in `comment`.
const STAND_IN: &str = r#"#!/bin/bash
caller=$PWD; cd "$RUNNER_TEMP"; echo "$*" >> calls
case "$*" in
  "release download"*) cp release/* "$caller" ;;
  *--output*) cp release/*.tar.gz "${@: -2:1}" ;;
  *body=@*) last=${!#}; cp "${last#*@}" comment ;;
  *body@*) cp "$caller/prerender-report.md" comment ;;
  "api user"*) cat login ;;
  */user) echo '{"id": 7}' ;;
  */comments | *notes?sort*) cat comments ;;
  "pr list"*) cat open ;;
esac"#;
const ARCHIVE: &str = "prerender-v0.2.0-x86_64-unknown-linux-musl.tar.gz";

struct Runner {
    checkout: Folder,
    temp: Folder,
}

pub fn parsed(file: &str) -> Value {
    run(command("yq").args(["-o", "json", ".", file]), "").json().remove(0)
}

impl Runner {
    fn new(checkout: Folder) -> Self {
        let temp = Folder::with(&[("comments", "[]"), ("open", ""), ("path", "")]);
        let wrapper = format!("#!/bin/sh\nexec {BINARY} \"$@\"");
        for (name, script) in [("bin/gh", STAND_IN), ("bin/curl", STAND_IN), ("prerender", &wrapper)] {
            std::fs::set_permissions(temp.write(name, script), PermissionsExt::from_mode(0o755)).unwrap();
        }
        shell(
            &temp,
            &format!("mkdir release; cd release; tar -czf {ARCHIVE} -C .. prerender; sha256sum {ARCHIVE} > SHA256SUMS"),
        )
        .ok();
        Self { checkout, temp }
    }

    /// `prerender` is on PATH only once a step has installed it.
    fn script(&self, script: &str, variables: &[(String, String)]) -> Run {
        let mut bash = host("bash", &self.checkout);
        let path =
            [self.temp.read("path").trim().replace('\n', ":"), self.temp.path("bin"), std::env::var("PATH").unwrap()];
        bash.env("PATH", path.join(":")).env("GIT_CONFIG_GLOBAL", "/dev/null").env("RUNNER_TEMP", self.temp.root());
        bash.env("GITHUB_PATH", self.temp.path("path")).env("GITHUB_STEP_SUMMARY", self.temp.path("summary"));
        bash.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("GITHUB_REPOSITORY", "team/shop")]);
        bash.envs([("GITHUB_SERVER_URL", "https://git.example.com"), ("GITHUB_RUN_ID", "5")]);
        run(bash.envs(variables.iter().cloned()).args(["-eo", "pipefail", "-c", script]), "")
    }

    /// `context` has what the expressions in the steps' `env` give.
    fn steps(&self, steps: &Value, outer: &[(String, String)], context: &Value) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        for step in steps.as_array().unwrap() {
            if step["if"].is_null() && runs.iter().any(|earlier| earlier.code != 0) {
                continue;
            } else if let Some(script) = step["run"].as_str() {
                runs.push(self.script(script, &[outer, &variables(&step["env"], context)].concat()));
            } else if let Some(used) = step["uses"].as_str().and_then(|used| used.strip_prefix("OWNER/prerender")) {
                let folder = format!("{}{}", repository().display(), used.strip_suffix("@v0.2.0").unwrap());
                let (action, mut context) = (parsed(&format!("{folder}/action.yml")), context.clone());
                for (name, input) in action["inputs"].as_object().unwrap() {
                    let given = [&context[name], &step["with"][name], &input["default"]]
                        .into_iter()
                        .find(|value| !value.is_null());
                    context[format!("inputs.{name}")] = given.unwrap().clone();
                }
                let outer = [outer, &[("GITHUB_ACTION_PATH".to_owned(), folder)]].concat();
                runs.extend(self.steps(&action["runs"]["steps"], &outer, &context));
            }
        }
        runs
    }

    /// Commits the checkout's changes first.
    fn workflow(&self, name: &str, mut context: Value) -> Vec<Run> {
        shell(&self.checkout, "git add -A && git commit -q --allow-empty -m change").ok();
        self.temp.write("calls", "");
        for (expression, value) in [
            ("inputs.version || github.action_ref", "v0.2.0"),
            ("github.action_repository", "maker/prerender"),
            ("github.event.pull_request.number", "12"),
            ("github.event.pull_request.head.ref", "bump"),
            ("secrets.PRERENDER_TOKEN", "token"),
        ] {
            context[expression] = value.into();
        }
        let workflow = parsed(&format!("integrations/github/{name}.yaml"));
        self.steps(&workflow["jobs"][name]["steps"], &variables(&workflow["env"], &context), &context)
    }

    fn with_remote(self) -> Self {
        shell(&self.checkout, &format!("git init -q --bare {0}; git remote add origin {0}", self.temp.path("remote")))
            .ok();
        self
    }

    fn pushed(&self, branch: &str) -> String {
        shell(&self.temp, &format!("git -C remote show --stat=200 {branch}")).ok()
    }
}

fn variables(env: &Value, context: &Value) -> Vec<(String, String)> {
    let value = |written: &Value| {
        let expression = written.as_str().and_then(|text| text.strip_prefix("${{ ")?.strip_suffix(" }}"));
        let value = expression.map_or(written, |expression| context.get(expression).expect(expression));
        value.as_str().map_or_else(|| value.to_string(), str::to_owned)
    };
    env.as_object().into_iter().flatten().map(|(name, written)| (name.clone(), value(written))).collect()
}

fn codes(steps: &[Run]) -> Vec<i32> {
    steps.iter().map(|step| step.code).collect()
}

#[test]
fn the_action_posts_the_report_and_marks_the_authors_line() {
    let runner = Runner::new(example());
    edit(&runner.checkout, "web/overlays/prod/kustomization.yaml", "1.4.2", "1.4.3");
    assert_eq!(codes(&runner.workflow("fleet", json!({}))), [0, 1, 0]);
    let comment = runner.temp.read("comment");
    assert_contains(
        &comment,
        &["<!-- prerender: fleet -->\n> ❌ The rendered folder is out of date", "+example.com/shop/web:1.4.3"],
    );
    assert!(comment.ends_with(&runner.temp.read("summary")));
    shell(&runner.checkout, "prerender fleet render").ok();
    assert_eq!(codes(&runner.workflow("fleet", json!({}))), [0, 0, 0]);

    for (from, to, said) in
        [("name: web\n", "name: Web_1\n", "fleet check` fails"), ("#replicas", "#replica", "fleet diff` fails")]
    {
        edit(&runner.checkout, "web/base/web.yaml", from, to);
        let steps = runner.workflow("fleet", json!({}));
        assert_eq!(codes(&steps), [0, 1, 0]);
        assert_contains(&steps[1].stderr, &["::error file=web/base/web.yaml,line="]);
        assert_contains(&runner.temp.read("comment"), &[said]);
    }
}

#[test]
fn the_action_edits_only_its_own_comment() {
    let checkout = Folder::with(&[]);
    copy("fixtures/flux", &checkout);
    crate::support::flux::commit(&checkout);
    edit(&checkout, "apps/web.yaml", "shop.", "store.");
    let runner = Runner::new(checkout);
    let comment = |id: u32, login: &str, marker: &str| {
        let user = json!({"login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }});
        json!({"id": id, "user": user, "body": format!("<!-- prerender: {marker} -->\nold")})
    };
    let others = json!([comment(1, "actions[bot]", "fleet"), comment(2, "reviewer", "flux")]);
    runner.temp.write("comments", others.to_string());
    assert_eq!(codes(&runner.workflow("flux", json!({}))), [0, 0, 0]);
    assert_contains(&runner.temp.read("calls"), &["POST repos/team/shop/issues/12/comments"]);
    assert_contains(&runner.temp.read("comment"), &["<code>Ingress shop/web</code>", "+store.example.com"]);

    runner.temp.write(
        "comments",
        format!("{others}{}", json!([comment(3, "actions[bot]", "flux"), comment(4, "robot", "flux")])),
    );
    for (login, id) in [(None, 3), (Some("robot"), 4)] {
        login.map(|login| runner.temp.write("login", login));
        runner.workflow("flux", json!({}));
        assert_contains(&runner.temp.read("calls"), &[&format!("PATCH repos/team/shop/issues/comments/{id}")]);
    }
}

#[test]
fn an_archive_with_another_digest_is_not_installed() {
    let runner = Runner::new(example());
    let refused = |context| {
        assert_contains(&runner.workflow("fleet", context)[0].stdout, &["::error::", "digest"]);
        assert_eq!(runner.temp.read("path"), "");
    };
    refused(json!({"sha256": "0".repeat(64)}));
    runner.temp.write("release/SHA256SUMS", "");
    refused(json!({}));
}

#[test]
fn a_bots_pull_request_gets_its_render() {
    let runner = Runner::new(example()).with_remote();
    edit(&runner.checkout, "web/overlays/prod/kustomization.yaml", "1.4.2", "1.4.3");
    assert_eq!(codes(&runner.workflow("bot-render", json!({}))), [0, 0, 0]);
    let pushed = runner.pushed("bump");
    assert_contains(&pushed, &["Render the fleet", "rendered/eu1/web/"]);
    assert_eq!(codes(&runner.workflow("bot-render", json!({}))), [0, 0, 0]);
    assert_eq!(runner.pushed("bump"), pushed);
}

#[test]
fn a_cluster_that_has_moved_on_gets_one_pull_request() {
    let (runner, cluster) = (Runner::new(example()).with_remote(), Cluster::start());
    cluster.apply(
        "shop",
        &[],
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster}, data: {domain: new.example.com, replicas: '2'}}",
    );
    let mut kubeconfig = cluster.kubectl(&["config", "view", "--raw", "--flatten", "-o=json"], "").json().remove(0);
    let context = kubeconfig["contexts"][0]["context"].take();
    kubeconfig["contexts"] = json!([{"name": "prod-eu", "context": context}, {"name": "prod-us", "context": context}]);
    let record = || runner.workflow("record", json!({"secrets.KUBECONFIG": kubeconfig.to_string()}));
    let steps = record();
    assert_eq!(codes(&steps), [0, 0, 0, 0], "{steps:?}");
    assert_contains(&runner.pushed("prerender/record"), &["recordings/eu1.yaml", "rendered/us1/monitor/"]);
    assert_contains(&runner.temp.read("calls"), &["pr create --head prerender/record"]);
    assert!(!runner.temp.root().join("kubeconfig").exists());
    runner.temp.write("open", "9");
    record();
    assert_contains(&runner.temp.read("calls"), &["pr close 9"]);
    shell(&runner.checkout, "git checkout -q HEAD~2 -- .").ok();
    record();
    assert!(!runner.temp.read("calls").contains("pr c"));
}

#[test]
fn the_gitlab_job_keeps_one_note() {
    let runner = Runner::new(example());
    edit(&runner.checkout, "web/overlays/prod/kustomization.yaml", "1.4.2", "1.4.3");
    let script = parsed("integrations/gitlab/fleet.yaml")["fleet"]["script"].take();
    let script = Vec::from_iter(script.as_array().unwrap().iter().map(|part| part.as_str().unwrap())).join("\n");
    run(command("shellcheck").args(["--shell=bash", "-"]), &script).ok();
    let job = |digest: &str| {
        let env = json!({"PRERENDER_ARCHIVE": "archive", "PRERENDER_SHA256": digest, "NOTE_TOKEN": "token", "CI_API_V4_URL": "api",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD", "CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_IID": "2"});
        runner.script(&script, &variables(&env, &json!({}))).code
    };
    assert_eq!(job(&"0".repeat(64)), 1);
    let digest = &runner.temp.read("release/SHA256SUMS")[..64];
    assert_eq!(job(digest), 1);
    assert_contains(&runner.temp.read("comment"), &["fail: \"fleet render --verify\"", "+example.com/shop/web:1.4.3"]);
    shell(&runner.checkout, "prerender fleet render").ok();
    let note = |id: u32, author: u32| json!({"id": id, "author": {"id": author}, "body": "<!-- prerender: fleet -->"});
    runner.temp.write("comments", json!([note(1, 6), note(2, 7)]).to_string());
    assert_eq!(job(digest), 0);
    assert_contains(&runner.temp.read("calls"), &["2/notes --request POST", "2/notes/2 --request PUT"]);
}
