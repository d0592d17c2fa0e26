//! `diff` against `kubectl diff`, on a real server.

use serde_json::Value;

use crate::support::cluster::{Cluster, definition};
use crate::support::{Run, json_values};

const WORKLOAD: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web, tier: front}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {disk: ssd, zone: a}
      tolerations: [{key: a, operator: Exists, effect: NoSchedule}, {key: b, operator: Exists}]
      containers:
      - name: web
        image: web:1
        imagePullPolicy: IfNotPresent
        args: [one, two]
        env: [{name: A, value: '0.5'}, {name: B, value: b}]
        ports: [{containerPort: 80}]
        resources: {requests: {cpu: 500m, memory: 1Gi}}
";
const POLICY: &str = "apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  ingress: [{from: [{podSelector: {}, namespaceSelector: {}}], ports: [{port: 80}]}]
";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {a: YQ==, b: Yg==}\n";

/// An object, some of its text, what replaces that, and whether the object changes.
const EDITS: &[(&str, &str, &str, bool)] = &[
    (WORKLOAD, "replicas: 2", "replicas: 0", true),
    (WORKLOAD, "replicas: 2", "", true),
    (WORKLOAD, "replicas: 2", "replicas: 2\n  paused: false\n  minReadySeconds: 0", false),
    (WORKLOAD, "replicas: 2", "replicas: 2\n  revisionHistoryLimit: 10", false),
    (WORKLOAD, ", tier: front", "", true),
    (WORKLOAD, "tier: front", "tier: front, blank: ''", true),
    (WORKLOAD, "name: web, labels", "name: new, labels", true),
    (WORKLOAD, ", zone: a", "", true),
    (WORKLOAD, ", effect: NoSchedule", "", true),
    (WORKLOAD, ", {key: b, operator: Exists}", "", true),
    (WORKLOAD, "      containers:", "      hostNetwork: false\n      volumes: []\n      containers:", false),
    (WORKLOAD, "      containers:", "      automountServiceAccountToken: false\n      containers:", true),
    (WORKLOAD, "web:1", "web:2", true),
    (WORKLOAD, "imagePullPolicy: IfNotPresent", "", false),
    (WORKLOAD, "[one, two]", "[two, one]", true),
    (WORKLOAD, "[one, two]", "[one]", true),
    (WORKLOAD, "args: [one, two]", "", true),
    (WORKLOAD, "'0.5'", "500m", true),
    (WORKLOAD, ", {name: B, value: b}", "", true),
    (WORKLOAD, "{name: A, value: '0.5'}, {name: B, value: b}", "{name: B, value: b}, {name: A, value: '0.5'}", true),
    (WORKLOAD, "value: b", "value: ''", true),
    (WORKLOAD, "containerPort: 80", "containerPort: 80, protocol: TCP", false),
    (WORKLOAD, "cpu: 500m, memory: 1Gi", "cpu: 0.5, memory: 1024Mi", false),
    (WORKLOAD, "1Gi", "1G", true),
    (WORKLOAD, "resources: {requests: {cpu: 500m, memory: 1Gi}}", "", true),
    (POLICY, ", namespaceSelector: {}", "", true),
    (POLICY, "{podSelector: {}, ", "{", true),
    (POLICY, "port: 80", "port: 80, protocol: TCP", false),
    (POLICY, "port: 80", "port: 80, protocol: UDP", true),
    (SECRET, ", b: Yg==", "", true),
    (SECRET, "Yg==", "Yw==", true),
    (SECRET, "Yg==}", "Yg==}\nstringData: {a: a}", false),
];

fn agrees_with_kubectl(namespace: &str, flags: &[&str]) {
    let cluster = Cluster::shared();
    cluster.apply(namespace, flags, &[WORKLOAD, POLICY, SECRET].join("---\n"));
    cluster.kubectl(&["annotate", "-n", namespace, "deploy/web", "other=writer"], "").ok();
    for &(object, old, new, changes) in EDITS {
        assert!(object.contains(old), "{old}");
        let edited = object.replace(old, new);
        let theirs = cluster.kubectl(&[&["diff", "-n", namespace, "-f", "-"], flags].concat(), &edited);
        let ours = cluster.prerender(&["diff", "-n", namespace], &edited);
        assert_eq!(
            (theirs.code, ours.code),
            if changes { (1, 3) } else { (0, 0) },
            "{old} -> {new}\n{theirs:?}\n{ours:?}"
        );
    }
}

#[test]
fn agrees_with_kubectl_after_client_side_apply() {
    agrees_with_kubectl("diff-client", &[]);
}

#[test]
fn agrees_with_kubectl_after_server_side_apply() {
    agrees_with_kubectl("diff-server", &["--server-side"]);
}

#[test]
fn absent_is_new_and_forbidden_is_an_error() {
    let cluster = Cluster::shared();
    let custom = "---\napiVersion: diff.example.com/v1\nkind: Unserved\nmetadata: {name: a}\n";
    let run = cluster.prerender(&["diff", "-n", "diff-absent"], &[SECRET, custom].concat());
    assert!(run.code == 3 && run.stdout.contains("2 to create") && run.stderr.contains("has no Unserved"), "{run:?}");
    cluster.prerender(&["diff", "-n", "diff-absent", "--as", "nobody"], SECRET).fails(&["secrets"]);
}

#[test]
fn a_version_that_is_not_served_is_an_error() {
    let cluster = Cluster::shared();
    cluster.apply("diff-version", &[], &definition("diff.example.com", "Dial", "dl"));
    for (old, served) in [
        ("policy/v1beta1, kind: PodDisruptionBudget", "policy/v1"),
        ("diff.example.com/v2, kind: Dial", "diff.example.com/v1"),
    ] {
        let manifest = format!("---\n{{apiVersion: {old}, metadata: {{name: a}}}}");
        cluster
            .prerender(&["diff", "-n", "diff-version"], &manifest)
            .fails(&["doesn't serve", &format!("use {served}")]);
    }
}

/// The action for each object.
fn actions(run: Run) -> Vec<(String, String)> {
    let report = json_values(&run.stdout).pop().unwrap_or_else(|| panic!("{}", run.stderr));
    let text = |object: &Value, key: &str| object[key].as_str().unwrap().to_owned();
    report["objects"].as_array().unwrap().iter().map(|object| (text(object, "name"), text(object, "action"))).collect()
}

#[test]
fn a_selector_chooses_what_it_does_for_kubectl() {
    let labels = ["", "tier: web", "tier: db, rank: '3'", "tier: '', rank: '10'", "example.com/in: in"];
    let map = |(index, labels)| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: m{index}, labels: {{set: a, {labels}}}}}}}\n"
        )
    };
    let (cluster, manifests) = (Cluster::shared(), labels.into_iter().enumerate().map(map).collect::<String>());
    cluster.apply("diff-selector", &[], &manifests);
    for selector in [
        "tier=web",
        "tier == db",
        "tier!=web",
        "tier=",
        "tier",
        "!tier",
        "tier in (web, db),rank",
        "tier notin (web,)",
        "rank>3",
        "rank<4",
        "example.com/in in (in)",
    ] {
        let selector = format!("set=a,{selector}");
        let theirs = cluster
            .kubectl(
                &["get", "cm", "-n", "diff-selector", "-l", &selector, "-o", "jsonpath={.items[*].metadata.name}"],
                "",
            )
            .ok();
        let flags = ["diff", "-n", "diff-selector", "-o", "json", "-l", &selector, "--allow-empty"];
        for run in
            [cluster.prerender(&flags, &manifests), cluster.prerender(&[&flags[..], &["--prune"]].concat(), SECRET)]
        {
            assert_eq!(Vec::from_iter(actions(run).into_iter().map(|(name, _)| name)).join(" "), theirs, "{selector}");
        }
    }
}

#[test]
fn a_bound_claim_grows_only_if_its_class_allows_it() {
    let cluster = Cluster::shared();
    for grows in [true, false] {
        let name = format!("diff-grows-{grows}");
        let head = |kind: &str| format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n");
        let spec = format!("spec:\n  storageClassName: {name}\n  accessModes: [ReadWriteOnce]\n");
        let class = head("StorageClass").replace("v1", "storage.k8s.io/v1")
            + &format!("provisioner: example.com/none\nallowVolumeExpansion: {grows}\n");
        let volume = head("PersistentVolume") + &spec + "  capacity: {storage: 2Gi}\n  hostPath: {path: /a}\n";
        let claim = head("PersistentVolumeClaim") + &spec + "  resources: {requests: {storage: 2Gi}}\n";
        cluster.apply("diff-claims", &[], &[&*class, &volume, &claim].concat());
        cluster
            .kubectl(
                &["wait", "-n", "diff-claims", "--for=jsonpath={.status.phase}=Bound", "--timeout=90s", "pvc", &name],
                "",
            )
            .ok();
        for (size, is_allowed) in [("3Gi", grows), ("1Gi", false)] {
            let resized = claim.replace("2Gi", size);
            let theirs = cluster.kubectl(&["apply", "--dry-run=server", "-n", "diff-claims", "-f", "-"], &resized);
            let ours = actions(cluster.prerender(&["diff", "-n", "diff-claims", "-o", "json"], &resized));
            assert_eq!(
                (theirs.code == 0, &*ours[0].1),
                (is_allowed, if is_allowed { "update" } else { "recreate" }),
                "{name} {size}"
            );
        }
    }
}

#[test]
fn agrees_with_the_server_on_empty_maps_defaults_and_versions() {
    let cluster = Cluster::shared();
    let scaler = |version: &str, rest: &str| {
        let target = "maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}";
        format!("apiVersion: autoscaling/{version}\nkind: HorizontalPodAutoscaler\nspec: {{{target}, {rest}}}")
    };
    let cpu = "metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]";
    let slow = format!("{cpu}, behavior: {{scaleDown: {{stabilizationWindowSeconds: 60}}}}");
    let target = "targetCPUUtilizationPercentage: 60";
    let twice = |text: &str| [text.to_owned(), text.to_owned()];
    let pairs = [
        twice("apiVersion: storage.k8s.io/v1\nkind: StorageClass\nprovisioner: example.com/a\nparameters: {}"),
        twice("apiVersion: v1\nkind: ConfigMap\nimmutable: true\nbinaryData: {}"),
        twice("apiVersion: v1\nkind: ConfigMap\nimmutable: true\ndata: {}"),
        twice("apiVersion: v1\nkind: Secret\nimmutable: true\ndata: {}"),
        twice(
            "apiVersion: v1\nkind: PodTemplate\ntemplate: {spec: {containers: [{name: a, image: a}], volumes: [{name: v}]}}",
        ),
        [scaler("v2", &slow), scaler("v1", target)],
        [scaler("v2", cpu), scaler("v1", target)],
        [scaler("v2", cpu), scaler("v1", "")],
        [scaler("v1", target), scaler("v2", "")],
    ];
    for (side, flags) in [("client", &[][..]), ("server", &["--server-side"])] {
        for (number, pair) in pairs.iter().enumerate() {
            let [first, second] =
                pair.clone().map(|text| format!("{text}\nmetadata: {{name: corner-{side}-{number}}}"));
            cluster.apply("diff-corners", flags, &first);
            let kubectl = |arguments: &[&str]| {
                let run =
                    cluster.kubectl(&[arguments, &["-n", "diff-corners", "-o", "json", "-f", "-"]].concat(), &second);
                json_values(&run.stdout).pop().map(|output| {
                    let object = output.pointer("/items/0").unwrap_or(&output);
                    let behavior = &object["metadata"]["annotations"]["autoscaling.alpha.kubernetes.io/behavior"];
                    [&object["spec"], &object["template"], behavior].map(Value::clone)
                })
            };
            let (before, after) = (kubectl(&["get"]), kubectl(&[&["apply", "--dry-run=server"], flags].concat()));
            let ours = cluster.prerender(&["diff", "-n", "diff-corners"], &second);
            assert_eq!(ours.code, if before == after { 0 } else { 3 }, "{second}\n{before:?}\n{after:?}\n{ours:?}");
        }
    }
}
