//! What is known about particular kinds, beyond their names.

/// The keys that lead to the map with a pod's `metadata` and `spec`.
pub fn pod_template(group: &str, kind: &str) -> Option<&'static [&'static str]> {
    match (group, kind) {
        ("", "Pod") => Some(&[]),
        ("", "PodTemplate") => Some(&["template"]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("apps" | "extensions", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job")
        | ("", "ReplicationController")
        | ("" | "apps.openshift.io", "DeploymentConfig")
        | ("argoproj.io", "Rollout") => Some(&["spec", "template"]),
        _ => None,
    }
}

/// The fields that a server refuses to change once the object exists.
pub fn immutable_paths(group: &str, kind: &str) -> &'static [&'static str] {
    match (group, kind) {
        ("", "PersistentVolumeClaim") => &[
            "/spec/accessModes",
            "/spec/storageClassName",
            "/spec/volumeMode",
            "/spec/volumeName",
            "/spec/selector",
            "/spec/dataSource",
            "/spec/dataSourceRef",
        ],
        ("", "PersistentVolume") => &["/spec/volumeMode", "/spec/csi", "/spec/hostPath", "/spec/local", "/spec/nfs"],
        ("", "Secret") => &["/type"],
        ("", "Service") => &["/spec/clusterIP", "/spec/loadBalancerClass"],
        ("", "ResourceQuota") => &["/spec/scopes"],
        ("" | "route.openshift.io", "Route") => &["/spec/host"],
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &["/spec/selector"],
        ("apps", "StatefulSet") => {
            &["/spec/selector", "/spec/serviceName", "/spec/podManagementPolicy", "/spec/volumeClaimTemplates"]
        }
        ("batch", "Job") => &[
            "/spec/selector",
            "/spec/template",
            "/spec/completions",
            "/spec/completionMode",
            "/spec/podFailurePolicy",
            "/spec/successPolicy",
            "/spec/backoffLimitPerIndex",
        ],
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => &["/roleRef"],
        ("storage.k8s.io", "StorageClass") => &["/provisioner", "/parameters", "/reclaimPolicy", "/volumeBindingMode"],
        ("scheduling.k8s.io", "PriorityClass") => &["/value", "/preemptionPolicy"],
        ("networking.k8s.io", "IngressClass") => &["/spec/controller"],
        ("node.k8s.io", "RuntimeClass") => &["/handler"],
        ("discovery.k8s.io", "EndpointSlice") => &["/addressType"],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => &["/spec/scope"],
        _ => &[],
    }
}
