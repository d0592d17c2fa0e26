//! The fields in which kustomize follows an object's change of name.

use crate::object::Item;
use crate::object::consumers::usages;
use crate::yaml::{Location, Path};

/// A field that holds the name of another object.
pub struct NameField {
    pub location: Location,
    /// The kind of that object.
    pub kind: String,
    /// The object may be in any namespace, which a `namespace` beside the name then gives.
    pub has_namespace: bool,
}

/// Stands for the `kind` that is written beside the name.
const BESIDE: &str = "";
const BINDINGS: &[&str] = &["RoleBinding", "ClusterRoleBinding"];
const ROLES: &[&str] = &["Role", "ClusterRole"];
const WEBHOOKS: &[&str] = &["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"];

/// The kinds that have a field, the path to it, and the kind that it names.
type Row = (&'static [&'static str], &'static str, &'static str);

/// Those that are not among the `usages` of pods and Ingresses.
const NAMES: &[Row] = &[
    (&["HorizontalPodAutoscaler"], "/spec/scaleTargetRef/name", BESIDE),
    (&["Ingress"], "/metadata/annotations/ingress.kubernetes.io~1auth-secret", "Secret"),
    (&["Ingress"], "/metadata/annotations/nginx.ingress.kubernetes.io~1auth-secret", "Secret"),
    (&["Ingress"], "/metadata/annotations/nginx.ingress.kubernetes.io~1auth-tls-secret", "Secret"),
    (&["Ingress"], "/metadata/annotations/nginx.ingress.kubernetes.io~1fastcgi-params-configmap", "ConfigMap"),
    (&["Ingress"], "/spec/ingressClassName", "IngressClass"),
    (&["PersistentVolume"], "/spec/azureFile/secretName", "Secret"),
    (&["PersistentVolume", "PersistentVolumeClaim"], "/spec/storageClassName", "StorageClass"),
    (&["PersistentVolumeClaim"], "/spec/volumeName", "PersistentVolume"),
    (&["ServiceAccount"], "/imagePullSecrets/*/name", "Secret"),
    (&["StatefulSet"], "/spec/serviceName", "Service"),
    (&["StatefulSet"], "/spec/volumeClaimTemplates/*/spec/storageClassName", "StorageClass"),
    (&["StorageClass"], "/parameters/adminSecretName", "Secret"),
    (&["StorageClass"], "/parameters/secretName", "Secret"),
    (&["StorageClass"], "/parameters/secretRef", "Secret"),
    (&["StorageClass"], "/parameters/userSecretName", "Secret"),
    (&["ValidatingAdmissionPolicyBinding"], "/spec/policyName", "ValidatingAdmissionPolicy"),
    (BINDINGS, "/roleRef/name", BESIDE),
    (ROLES, "/rules/*/resourceNames/*", "ConfigMap"),
    (ROLES, "/rules/*/resourceNames/*", "Secret"),
    (&["ClusterRole"], "/rules/*/resourceNames/*", "PersistentVolume"),
];
const NAMES_WITH_NAMESPACES: &[Row] = &[
    (&["APIService"], "/spec/service/name", "Service"),
    (BINDINGS, "/subjects/*/name", BESIDE),
    (WEBHOOKS, "/webhooks/*/clientConfig/service/name", "Service"),
];

pub fn name_fields(item: &Item) -> Vec<NameField> {
    let field = |location, kind: &str| NameField { location, kind: kind.to_owned(), has_namespace: false };
    let mut found: Vec<_> = usages(item).into_iter().map(|usage| field(usage.location, usage.kind.name())).collect();
    let priority = item.pod_template_keys().map(|keys| [&keys[..], &["spec", "priorityClassName"]].concat());
    found.extend(priority.and_then(|keys| item.root.locate(&keys)).map(|location| field(location, "PriorityClass")));
    for (rows, has_namespace) in [(NAMES, false), (NAMES_WITH_NAMESPACES, true)] {
        for (_, path, kind) in rows.iter().filter(|(kinds, ..)| kinds.contains(&item.kind())) {
            for location in path.parse::<Path>().map(|path| path.find(&item.root)).unwrap_or_default() {
                let kind = if *kind == BESIDE { beside(item, &location, "kind").unwrap_or_default() } else { kind };
                found.push(NameField { has_namespace, ..field(location, kind) });
            }
        }
    }
    found
}

/// The text under `key`, in the map that holds the field at `location`.
pub fn beside<'i>(item: &'i Item, location: &[usize], key: &str) -> Option<&'i str> {
    item.root.at(location.split_last()?.1)?.str_at(&[key])
}
