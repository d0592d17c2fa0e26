//! Who has written to an object, as its `managedFields` tell.

use crate::yaml::Node;

/// One entry of `managedFields`.
pub struct Manager<'m> {
    pub name: &'m str,
    pub api_version: &'m str,
    /// It wrote with server-side apply.
    pub applied: bool,
    pub subresource: &'m str,
    /// None if they are in a format that we don't know.
    pub fields: Option<&'m Node<'m>>,
}

impl<'m> Manager<'m> {
    pub fn all_of(object: &'m Node<'m>) -> impl Iterator<Item = Self> {
        object.items_at(&["metadata", "managedFields"]).iter().map(|entry| Self {
            name: entry.str_at(&["manager"]).unwrap_or_default(),
            api_version: entry.str_at(&["apiVersion"]).unwrap_or_default(),
            applied: entry.str_at(&["operation"]) == Some("Apply"),
            subresource: entry.str_at(&["subresource"]).unwrap_or_default(),
            fields: match entry.str_at(&["fieldsType"]) {
                None | Some("FieldsV1") => entry.get("fieldsV1"),
                Some(_) => None,
            },
        })
    }

    pub fn owns_annotation(&self, key: &str) -> bool {
        self.fields.is_some_and(|fields| fields.dig(&["f:metadata", "f:annotations", &format!("f:{key}")]).is_some())
    }

    /// Whether this is a tool that applies what people wrote.
    pub fn is_client(&self) -> bool {
        const CLIENTS: &[&str] = &[
            "kubectl",
            "oc",
            "helm",
            "argocd-controller",
            "argocd-application-controller",
            "kustomize-controller",
            "kapp",
            "kpt",
            "terraform",
            "pulumi",
            "tanka",
            "configsync.gke.io",
        ];
        let family = |client: &str| {
            self.name.get(..client.len()).is_some_and(|start| start.eq_ignore_ascii_case(client))
                && (self.name.len() == client.len() || self.name[client.len()..].starts_with(['-', '.']))
        };
        CLIENTS.iter().any(|client| family(client))
    }

    /// Whether this is part of the control plane.
    pub fn is_system(&self) -> bool {
        const SYSTEM: &[&str] = &[
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "kubelet",
            "k3s",
            "cloud-controller-manager",
            "clusterrole-aggregation-controller",
            "openshift-controller-manager",
        ];
        SYSTEM.contains(&self.name)
    }
}
