use crate::support::{Folder, assert_contains, prerender};

const USERS: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates: [{metadata: {name: own}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      serviceAccountName: account
      imagePullSecrets: [{name: pull}]
      initContainers: [{name: i, image: i, envFrom: [{secretRef: {name: all}}, {secretRef: {name: fine, optional: true}}]}]
      containers: [{name: c, image: c, env: [{name: A, valueFrom: {configMapKeyRef: {name: one, key: a}}}]}]
      volumes:
      - {name: a, projected: {sources: [{secret: {name: projected}}, {configMap: {name: kube-root-ca.crt}}]}}
      - {name: b, csi: {driver: d, nodePublishSecretRef: {name: csi}}}
      - {name: c, persistentVolumeClaim: {claimName: claim}}
      - {name: d, persistentVolumeClaim: {claimName: own-db-0}}
      - {name: own, persistentVolumeClaim: {claimName: replaced}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  tls: [{secretName: tls}]
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 81}}}}]}}]
";

#[test]
fn what_is_missing_is_an_error_only_with_live_state() {
    let folder = Folder::with(&[("live.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: default}")]);
    let stderr = folder.prerender(&["check", "--fixtures", "live.yaml"], USERS).fails(&[]);
    for name in ["account", "pull", "all", "one", "projected", "csi", "claim", "tls", "web"] {
        assert_contains(&stderr, &[&format!("default/{name} is not found")]);
    }
    assert_eq!(stderr.matches("is not found").count(), 9, "{stderr}");
    let offline = prerender(&["check"], USERS);
    assert_eq!(offline.stderr.matches("is not in the input").count(), 9);
    assert_eq!(offline.ok(), "");
}

#[test]
fn a_key_or_port_that_the_input_lacks_is_an_error() {
    let sources = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {b: x}}
---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}";
    let input = [USERS, sources].concat();
    prerender(&["check"], &input).fails(&["has no key `a`", "has no port `81`"]);
    prerender(&["check"], &input.replace("{b: x}", "{a: x}").replace("81", "80")).ok();
}

#[test]
fn leftovers_fail_without_showing_a_secret() {
    let secret = |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n{rest}\n");
    let stderr = prerender(&["check"], &secret("stringData: {a: 'hunter$(ref:tail)'}")).fails(&["left unresolved"]);
    assert!(!stderr.contains("hunter") && !stderr.contains("tail"), "{stderr}");
    let stderr = prerender(&["check"], &secret("data: {a: JChyZWY6QSk=}")).fails(&["inside base64"]);
    assert!(!stderr.contains("JChy"), "{stderr}");
    prerender(&["check"], &secret("stringData: {a: '$$(ref:A)'}")).ok();
    prerender(&["check"], &secret("  annotations: {prerender.krm/skip: 'true'}\nstringData: {a: '$(ref:A)'}")).ok();
}

#[test]
fn a_resource_list_comes_back_with_results() {
    let list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:
- {apiVersion: v1, kind: Pod, metadata: {name: p, uid: u}, spec: {serviceAccountName: a, containers: [{name: c, image: i}]}}\n";
    assert_contains(&prerender(&["check"], list).ok(), &[list, "results:", "severity: warning"]);
}
