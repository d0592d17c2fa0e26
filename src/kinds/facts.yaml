# What a kind's schema doesn't say. Each kind takes one line, so that only that line has to be parsed.
# facts.rs explains the fields. A name is KIND.GROUP, and the core group is `core`.

Pod.core: {podTemplate: "", required: [/spec]}
PodTemplate.core: {podTemplate: /template, required: [/template]}
ReplicationController.core: {podTemplate: /spec/template, required: [/spec/template]}
PersistentVolumeClaim.core: {required: [/spec/accessModes, /spec/resources/requests/storage], immutable: [/spec/accessModes, /spec/storageClassName, /spec/volumeMode, /spec/volumeName, /spec/selector, /spec/dataSource, /spec/dataSourceRef]}
PersistentVolume.core: {required: [/spec/accessModes, /spec/capacity/storage], immutable: [/spec/volumeMode, /spec/nodeAffinity, /spec/csi, /spec/hostPath, /spec/local, /spec/nfs, /spec/iscsi, /spec/fc, /spec/flexVolume, /spec/awsElasticBlockStore, /spec/azureDisk, /spec/azureFile, /spec/gcePersistentDisk, /spec/cinder, /spec/vsphereVolume, /spec/portworxVolume, /spec/rbd, /spec/cephfs, /spec/glusterfs, /spec/scaleIO, /spec/storageos, /spec/quobyte, /spec/flocker, /spec/photonPersistentDisk]}
Secret.core: {immutable: [/type]}
Service.core: {required: [/spec], immutable: [/spec/clusterIP, /spec/loadBalancerClass]}
ResourceQuota.core: {immutable: [/spec/scopes]}
Deployment.apps: {podTemplate: /spec/template, required: [/spec], immutable: [/spec/selector]}
DaemonSet.apps: {podTemplate: /spec/template, required: [/spec], immutable: [/spec/selector]}
ReplicaSet.apps: {podTemplate: /spec/template, required: [/spec/template], immutable: [/spec/selector]}
StatefulSet.apps: {podTemplate: /spec/template, required: [/spec], immutable: [/spec/selector, /spec/serviceName, /spec/podManagementPolicy, /spec/volumeClaimTemplates]}
Job.batch: {podTemplate: /spec/template, required: [/spec/template/spec/restartPolicy], immutable: [/spec/selector, /spec/template, /spec/completions, /spec/completionMode, /spec/podFailurePolicy, /spec/successPolicy, /spec/managedBy, /spec/backoffLimitPerIndex]}
CronJob.batch: {podTemplate: /spec/jobTemplate/spec/template, required: [/spec/jobTemplate/spec/template/spec/restartPolicy]}
HorizontalPodAutoscaler.autoscaling: {required: [/spec]}
RoleBinding.rbac.authorization.k8s.io: {immutable: [/roleRef]}
ClusterRoleBinding.rbac.authorization.k8s.io: {immutable: [/roleRef]}
StorageClass.storage.k8s.io: {immutable: [/provisioner, /parameters, /reclaimPolicy, /volumeBindingMode]}
CSIDriver.storage.k8s.io: {immutable: [/spec/attachRequired, /spec/volumeLifecycleModes]}
CSIStorageCapacity.storage.k8s.io: {immutable: [/nodeTopology, /storageClassName]}
VolumeAttachment.storage.k8s.io: {immutable: [/spec]}
VolumeAttributesClass.storage.k8s.io: {immutable: [/driverName, /parameters]}
ResourceClaim.resource.k8s.io: {immutable: [/spec]}
ResourceClaimTemplate.resource.k8s.io: {immutable: [/spec]}
ControllerRevision.apps: {immutable: [/data]}
IPAddress.networking.k8s.io: {immutable: [/spec/parentRef]}
PriorityClass.scheduling.k8s.io: {immutable: [/value, /preemptionPolicy]}
IngressClass.networking.k8s.io: {required: [/spec], immutable: [/spec/controller]}
RuntimeClass.node.k8s.io: {immutable: [/handler]}
EndpointSlice.discovery.k8s.io: {immutable: [/addressType]}
CustomResourceDefinition.apiextensions.k8s.io: {immutable: [/spec/scope, /spec/names/kind]}
# cert-manager makes the certificates of an Ingress that names an issuer.
Ingress.networking.k8s.io: {required: [/spec], makesSecret: {name: [/spec/tls/*/secretName], if: [/metadata/annotations/cert-manager.io~1*issuer, /metadata/annotations/kubernetes.io~1tls-acme]}}

# Groups that servers no longer have.
Deployment.extensions: {podTemplate: /spec/template}
DaemonSet.extensions: {podTemplate: /spec/template}
ReplicaSet.extensions: {podTemplate: /spec/template}

# OpenShift, with and without its groups.
DeploymentConfig.apps.openshift.io: {podTemplate: /spec/template}
DeploymentConfig.core: {podTemplate: /spec/template}
Route.route.openshift.io: {immutable: [/spec/host]}
Route.core: {immutable: [/spec/host]}

# Well-known custom kinds.
Rollout.argoproj.io: {podTemplate: /spec/template}
Service.serving.knative.dev: {podTemplate: /spec/template}
Configuration.serving.knative.dev: {podTemplate: /spec/template}
ExternalSecret.external-secrets.io: {makesSecret: {name: [/spec/target/name, /metadata/name], unless: {/spec/target/creationPolicy: [Merge, None]}}}
SealedSecret.bitnami.com: {makesSecret: {name: [/metadata/name]}}
Certificate.cert-manager.io: {makesSecret: {name: [/spec/secretName]}}

# Well-known custom kinds whose objects have no namespace. Their definitions are seldom beside them.
ClusterIssuer.cert-manager.io: {clusterScoped: true}
Bundle.trust.cert-manager.io: {clusterScoped: true}
ClusterSecretStore.external-secrets.io: {clusterScoped: true}
ClusterExternalSecret.external-secrets.io: {clusterScoped: true}
ClusterPolicy.kyverno.io: {clusterScoped: true}
ConstraintTemplate.templates.gatekeeper.sh: {clusterScoped: true}
GatewayClass.gateway.networking.k8s.io: {clusterScoped: true}
VolumeSnapshotClass.snapshot.storage.k8s.io: {clusterScoped: true}
CiliumClusterwideNetworkPolicy.cilium.io: {clusterScoped: true}
CiliumLoadBalancerIPPool.cilium.io: {clusterScoped: true}
NodePool.karpenter.sh: {clusterScoped: true}
EC2NodeClass.karpenter.k8s.aws: {clusterScoped: true}
Composition.apiextensions.crossplane.io: {clusterScoped: true}
CompositeResourceDefinition.apiextensions.crossplane.io: {clusterScoped: true}
Provider.pkg.crossplane.io: {clusterScoped: true}
SecurityContextConstraints.security.openshift.io: {clusterScoped: true}
