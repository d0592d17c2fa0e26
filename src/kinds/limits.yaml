# What a server demands of the built-in types, and doesn't publish. limits.rs explains the words, and syntax.rs has the
# syntaxes. Empty text and an empty list count as left out, as they do to a server. `tools/e2e agreement` is the judge.

shared:
  allOf:
  - &count {minimum: 0}
  - &positive {minimum: 1}
  - &port {minimum: 1, maximum: 65535, syntax: port-name}
  - &portOrNone {minimum: 0, maximum: 65535, syntax: port-name}
  - &label {syntax: dns-label}
  - &name {syntax: dns-subdomain}
  - &anyName {syntax: path-segment}
  - &key {syntax: data-key}
  - &labels {keySyntax: label-key, additionalProperties: {syntax: label-value}}
  - &mode {minimum: 0, maximum: 511}
  - &id {minimum: 0, maximum: 2147483647}
  - &share {minimum: 0, syntax: percentage}
  - &weight {minimum: 1, maximum: 100}
  - &amounts {keySyntax: resource, additionalProperties: {minimum: 0, pattern: "^[^-]"}}
  - &once {properties: {successThreshold: {maximum: 1}}}
  - &keptRunning {properties: {spec: {properties: {restartPolicy: {enum: [Always]}}, not: {required: [activeDeadlineSeconds]}}}}

# For an object's kind, name, namespace and metadata. Of its templates' metadata, a server looks only at a pod's.
kind: {pattern: '^[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?$'}
dns-label: *label
dns-subdomain: *name
path-segment: *anyName
metadata: &metadata
  properties:
    labels: *labels
    annotations: {keySyntax: annotation-key, maxBytes: 262144}
    finalizers: {items: {syntax: label-key}}

meta.v1.LabelSelector: {properties: {matchLabels: *labels}}
meta.v1.LabelSelectorRequirement:
  properties: {key: {syntax: label-key}, operator: {enum: [In, NotIn, Exists, DoesNotExist]}, values: {items: {syntax: label-value}}}
  rules: &valuesFitOperator
  - rule: has(self.values) == !(self.operator in ['Exists', 'DoesNotExist'])
    message: "`Exists` and `DoesNotExist` take no `values`, and any other operator needs them"

# Pods
core.v1.PodTemplateSpec: {properties: {metadata: *metadata}}
core.v1.PodSpec:
  properties:
    containers: {uniqueBy: [name], items: {properties: {livenessProbe: *once, startupProbe: *once}}}
    initContainers:
      uniqueBy: [name]
      items:
        rules:
        - rule: has(self.restartPolicy) || !(has(self.livenessProbe) || has(self.readinessProbe) || has(self.startupProbe) || has(self.lifecycle))
          message: "an init container can have a probe or a `lifecycle` only with `restartPolicy: Always`"
    volumes: {uniqueBy: [name]}
    hostname: *label
    subdomain: *label
    serviceAccountName: *name
    nodeName: *name
    priorityClassName: *name
    runtimeClassName: *name
    nodeSelector: *labels
    activeDeadlineSeconds: *positive
    hostAliases: {items: {properties: {ip: {syntax: address}, hostnames: {items: *name}}}}
    dnsConfig: {properties: {nameservers: {maxItems: 3, items: {syntax: address}}}}
  rules:
  - if: [initContainers]
    rule: self.initContainers.all(first, self.containers.all(main, main.name != first.name))
    message: an init container has the name of a container
    fieldPath: .initContainers
  - if: [dnsPolicy]
    rule: self.dnsPolicy != 'None' || (has(self.dnsConfig) && has(self.dnsConfig.nameservers))
    message: "`dnsPolicy: None` needs `dnsConfig.nameservers`"
    fieldPath: .dnsPolicy
  - if: [hostPID, shareProcessNamespace]
    rule: "!(self.hostPID && self.shareProcessNamespace)"
    message: "`hostPID` and `shareProcessNamespace` exclude each other"
  - if: [hostNetwork]
    rule: "!self.hostNetwork || self.containers.all(c, !has(c.ports) || c.ports.all(p, !has(p.hostPort) || p.hostPort in [0, p.containerPort]))"
    message: "with `hostNetwork`, each `hostPort` must be its `containerPort`"
    fieldPath: .hostNetwork
core.v1.Container:
  properties:
    name: *label
    ports: {uniqueBy: [name]}
    volumeMounts: {uniqueBy: [mountPath]}
    restartPolicy: {enum: [Always, Never, OnFailure]}
core.v1.ContainerPort: {properties: {name: {syntax: port-name}, containerPort: *port, hostPort: *portOrNone}}
core.v1.EnvVar: {properties: {name: {syntax: variable-name}}, atMostOne: [value, valueFrom]}
core.v1.EnvVarSource:
  atMostOne: [configMapKeyRef, secretKeyRef, fieldRef, resourceFieldRef, fileKeyRef]
  properties:
    fieldRef:
      properties:
        fieldPath:
          pattern: ^(metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?)$
core.v1.DownwardAPIVolumeFile:
  properties:
    path: {syntax: relative-path}
    mode: *mode
    fieldRef: {properties: {fieldPath: {pattern: '^metadata\.(name|namespace|uid|(labels|annotations)(\[.+\])?)$'}}}
core.v1.ObjectFieldSelector: {properties: {apiVersion: {enum: [v1]}}}
core.v1.ResourceFieldSelector: {properties: {resource: {pattern: '^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$'}}}
core.v1.EnvFromSource: {atMostOne: [configMapRef, secretRef], properties: {prefix: {syntax: variable-name}}}
core.v1.ConfigMapEnvSource: &source {properties: {name: {pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*-?$', maxLength: 254}}}
core.v1.SecretEnvSource: *source
core.v1.ConfigMapKeySelector: {properties: {name: *name, key: *key}}
core.v1.SecretKeySelector: {properties: {name: *name, key: *key}}
core.v1.ResourceRequirements:
  properties: {limits: *amounts, requests: *amounts}
  rules:
  - if: [limits, requests]
    rule: self.requests.all(name, !(name in self.limits) || !quantity(string(self.requests[name])).isGreaterThan(quantity(string(self.limits[name]))))
    message: a request is above its limit
    fieldPath: .requests
core.v1.Probe:
  atMostOne: [exec, httpGet, tcpSocket, grpc]
  properties:
    initialDelaySeconds: *count
    timeoutSeconds: *count
    periodSeconds: *count
    successThreshold: *count
    failureThreshold: *count
    terminationGracePeriodSeconds: *positive
core.v1.LifecycleHandler: {atMostOne: [exec, httpGet, tcpSocket, sleep]}
core.v1.HTTPGetAction: {properties: {port: *port, httpHeaders: {items: {properties: {name: {syntax: header-name}}}}}}
core.v1.TCPSocketAction: {properties: {port: *port}}
core.v1.GRPCAction: {properties: {port: *port}}
core.v1.SecurityContext:
  properties: {runAsUser: *id, runAsGroup: *id}
  rules:
  - if: [privileged, allowPrivilegeEscalation]
    rule: "!self.privileged || self.allowPrivilegeEscalation"
    message: "a privileged container can't have `allowPrivilegeEscalation: false`"
core.v1.PodSecurityContext: {properties: {runAsUser: *id, runAsGroup: *id, fsGroup: *id, supplementalGroups: {items: *id}}}
core.v1.SeccompProfile:
  anyOf: [{not: {properties: {type: {enum: [Localhost]}}}}, {required: [localhostProfile]}]
core.v1.Volume: {properties: {name: *label}, maxProperties: 2}
core.v1.VolumeMount: {atMostOne: [subPath, subPathExpr], properties: {subPath: {syntax: relative-path}, subPathExpr: {syntax: relative-path}}}
core.v1.KeyToPath: {properties: {path: {syntax: relative-path}, mode: *mode}}
core.v1.ConfigMapVolumeSource: {properties: {defaultMode: *mode}}
core.v1.SecretVolumeSource: {properties: {defaultMode: *mode}}
core.v1.ProjectedVolumeSource: {properties: {defaultMode: *mode}}
core.v1.ServiceAccountTokenProjection: {properties: {expirationSeconds: {minimum: 600}}}
core.v1.NFSVolumeSource: {properties: {path: {syntax: absolute-path}}}
core.v1.Toleration:
  properties: {key: {syntax: label-key}, value: {syntax: label-value}}
  rules:
  - rule: "has(self.operator) && self.operator == 'Exists' ? !has(self.value) : has(self.key)"
    message: "with `operator: Exists` a toleration has no `value`, and without it needs a `key`"
  - if: [tolerationSeconds]
    rule: has(self.effect) && self.effect == 'NoExecute'
    message: "`tolerationSeconds` needs `effect: NoExecute`"
core.v1.NodeSelectorRequirement: {properties: {key: {syntax: label-key}}, rules: *valuesFitOperator}
core.v1.NodeSelector: {properties: {nodeSelectorTerms: {items: {properties: {matchExpressions: {items: {properties: {values: {items: {syntax: label-value}}}}}}}}}}
core.v1.PreferredSchedulingTerm: {properties: {weight: *weight}}
core.v1.WeightedPodAffinityTerm: {properties: {weight: *weight}}
core.v1.PodAffinityTerm: {properties: {topologyKey: {syntax: label-key}, namespaces: {items: *label}}}
core.v1.TopologySpreadConstraint: {properties: {maxSkew: *positive}}

# Workloads
apps.v1.DeploymentSpec:
  properties: {replicas: *count, minReadySeconds: *count, revisionHistoryLimit: *count, progressDeadlineSeconds: *positive, template: *keptRunning}
  rules:
  - if: [minReadySeconds]
    rule: "self.minReadySeconds < (has(self.progressDeadlineSeconds) ? self.progressDeadlineSeconds : 600)"
    message: "`progressDeadlineSeconds` must be above `minReadySeconds`"
    fieldPath: .minReadySeconds
apps.v1.DeploymentStrategy:
  rules: &onlyWhenRolling
  - if: [type, rollingUpdate]
    rule: self.type == 'RollingUpdate'
    message: "`rollingUpdate` needs `type: RollingUpdate`"
    fieldPath: .rollingUpdate
apps.v1.RollingUpdateDeployment:
  properties: {maxSurge: *share, maxUnavailable: *share}
  rules:
  - if: [maxSurge, maxUnavailable]
    rule: "!(string(self.maxSurge) in ['0', '0%'] && string(self.maxUnavailable) in ['0', '0%'])"
    message: "`maxSurge` and `maxUnavailable` can't both be 0"
apps.v1.ReplicaSetSpec: {properties: {replicas: *count, minReadySeconds: *count, template: *keptRunning}}
apps.v1.DaemonSetSpec: {properties: {minReadySeconds: *count, revisionHistoryLimit: *count, template: *keptRunning}}
apps.v1.RollingUpdateDaemonSet:
  properties: {maxSurge: *share, maxUnavailable: *share}
  rules:
  - rule: "(!has(self.maxSurge) || string(self.maxSurge) in ['0', '0%']) != (has(self.maxUnavailable) && string(self.maxUnavailable) in ['0', '0%'])"
    message: exactly one of `maxSurge` and `maxUnavailable` must be 0, and by default that is `maxSurge`
apps.v1.StatefulSet: {name: *label}
apps.v1.StatefulSetSpec: {properties: {replicas: *count, minReadySeconds: *count, serviceName: *label, template: *keptRunning}}
apps.v1.StatefulSetUpdateStrategy: {rules: *onlyWhenRolling, properties: {rollingUpdate: {properties: {partition: *count}}}}
batch.v1.Job: {name: {syntax: dns-subdomain, maxLength: 63}}
batch.v1.JobSpec:
  properties:
    parallelism: *count
    completions: *count
    backoffLimit: *count
    activeDeadlineSeconds: *count
    ttlSecondsAfterFinished: *count
    template: {properties: {spec: {properties: {restartPolicy: {enum: [Never, OnFailure]}}}}}
  rules:
  - {if: [manualSelector], rule: "!self.manualSelector || has(self.selector)", message: "`manualSelector` needs a `selector`"}
  - if: [selector]
    rule: (has(self.manualSelector) && self.manualSelector) || !has(self.selector.matchLabels) || self.selector.matchLabels.all(key, key.endsWith('job-name'))
    message: "a server makes a Job's selector, unless it has `manualSelector: true`"
    fieldPath: .selector
batch.v1.CronJob: {name: {syntax: dns-subdomain, maxLength: 52}}
batch.v1.CronJobSpec:
  properties: {schedule: {syntax: cron}, timeZone: {pattern: '^[A-Z][-+\w]*(/[A-Z][-+\w]*)*$'}, startingDeadlineSeconds: *count, successfulJobsHistoryLimit: *count, failedJobsHistoryLimit: *count}
autoscaling.v1.HorizontalPodAutoscalerSpec:
  properties: {minReplicas: *count, maxReplicas: *positive, targetCPUUtilizationPercentage: *positive}
  rules: &replicasInOrder
  - {if: [minReplicas], rule: self.minReplicas <= self.maxReplicas, message: "`minReplicas` is above `maxReplicas`", fieldPath: .minReplicas}
autoscaling.v2.HorizontalPodAutoscalerSpec:
  properties:
    minReplicas: *count
    maxReplicas: *positive
    scaleTargetRef:
      rules:
      - rule: self.kind == 'ReplicationController' || (has(self.apiVersion) && self.apiVersion.contains('/'))
        message: "the target needs an `apiVersion` with its group, such as apps/v1"
    metrics: {items: {properties: {type: {enum: [Resource, ContainerResource, Pods, Object, External]}}}}
  rules: *replicasInOrder
autoscaling.v2.CrossVersionObjectReference: {properties: {kind: *anyName, name: *anyName}}
autoscaling.v2.MetricTarget: {properties: {type: {enum: [Utilization, Value, AverageValue]}, averageUtilization: *positive}}
policy.v1.PodDisruptionBudget: {name: *anyName}
policy.v1.PodDisruptionBudgetSpec: {atMostOne: [minAvailable, maxUnavailable], properties: {minAvailable: *share, maxUnavailable: *share}}

# Networks
core.v1.Service: {name: {syntax: dns-label, allOf: [{syntax: service-name, liftedIn: 36}]}}
core.v1.ServiceSpec:
  properties:
    selector: *labels
    ports: {uniqueBy: [name]}
    clusterIP: {anyOf: [{enum: [None]}, {syntax: address}]}
    externalIPs: {items: {syntax: address}}
    loadBalancerSourceRanges: {items: {syntax: range}}
  rules:
  - if: [ports]
    rule: >-
      size(self.ports) == 1 || self.ports.all(a, self.ports.exists_one(b, a.port == b.port &&
      (has(a.protocol) ? a.protocol : 'TCP') == (has(b.protocol) ? b.protocol : 'TCP')))
    message: two ports have the same number and protocol
    fieldPath: .ports
  - if: [ports]
    rule: (has(self.type) && self.type != 'ClusterIP') || self.ports.all(port, !has(port.nodePort) || port.nodePort == 0)
    message: "a `nodePort` needs the type NodePort or LoadBalancer"
    fieldPath: .ports
  - if: [type, clusterIP]
    rule: self.type == 'ClusterIP' || (self.type != 'ExternalName' && self.clusterIP != 'None')
    message: "a Service of this type can't have this `clusterIP`"
    fieldPath: .clusterIP
  - if: [type]
    rule: "self.type == 'ExternalName' ? has(self.externalName) : (has(self.ports) || has(self.clusterIP))"
    message: "a Service of the type ExternalName needs an `externalName`, and any other needs `ports`"
    fieldPath: .type
  - if: [externalTrafficPolicy]
    rule: has(self.externalIPs) || (has(self.type) && self.type in ['NodePort', 'LoadBalancer'])
    message: "`externalTrafficPolicy` needs the type NodePort or LoadBalancer"
    fieldPath: .externalTrafficPolicy
  - if: [loadBalancerSourceRanges]
    rule: has(self.type) && self.type == 'LoadBalancer'
    message: "`loadBalancerSourceRanges` needs the type LoadBalancer"
    fieldPath: .loadBalancerSourceRanges
core.v1.ServicePort: {properties: {name: *label, port: *port, targetPort: *portOrNone, nodePort: *portOrNone, appProtocol: {syntax: label-key}}}
discovery.v1.EndpointSlice: {properties: {ports: {uniqueBy: [name], items: {properties: {name: *label}}}}}
networking.v1.IngressSpec:
  properties:
    ingressClassName: *name
    rules: {items: {properties: {host: {syntax: host, not: {syntax: address}}}}}
    tls: {items: {properties: {hosts: {items: {syntax: host}}, secretName: *name}}}
networking.v1.HTTPIngressPath:
  rules:
  - rule: "has(self.path) ? self.path.startsWith('/') : self.pathType == 'ImplementationSpecific'"
    message: the path must start with `/`
    fieldPath: .path
networking.v1.IngressBackend: {atMostOne: [service, resource]}
networking.v1.IngressServiceBackend: {properties: {name: {syntax: dns-label, allOf: [{syntax: service-name, liftedIn: 36}]}}}
networking.v1.ServiceBackendPort:
  properties: {name: {syntax: port-name}, number: *portOrNone}
  rules:
  - {rule: has(self.name) != (has(self.number) && self.number != 0), message: a port has either a `name` or a `number`}
networking.v1.NetworkPolicyPort: {properties: {port: *port, endPort: *port}}
networking.v1.NetworkPolicyPeer: {allOf: [{atMostOne: [ipBlock, podSelector]}, {atMostOne: [ipBlock, namespaceSelector]}]}
networking.v1.IPBlock: {properties: {cidr: {syntax: range}, except: {items: {syntax: range}}}}
networking.v1.IPAddress: {name: *anyName}

# Data, storage and access
core.v1.Namespace:
  name: *label
  properties:
    metadata:
      properties:
        labels:
          additionalProperties: true
          properties:
            pod-security.kubernetes.io/enforce: &level {enum: [privileged, baseline, restricted]}
            pod-security.kubernetes.io/audit: *level
            pod-security.kubernetes.io/warn: *level
            pod-security.kubernetes.io/enforce-version: &release {pattern: '^(latest|v1\.\d+)$'}
            pod-security.kubernetes.io/audit-version: *release
            pod-security.kubernetes.io/warn-version: *release
core.v1.ScopedResourceSelectorRequirement: {rules: *valuesFitOperator}
core.v1.Event: {name: *anyName}
core.v1.ConfigMap:
  properties: {data: {keySyntax: data-key, maxBytes: 1048576}, binaryData: {keySyntax: data-key, maxBytes: 1398104}}
  rules:
  - {if: [data, binaryData], rule: "self.data.all(key, !(key in self.binaryData))", message: a key is in both `data` and `binaryData`}
core.v1.Secret: {properties: {data: {keySyntax: data-key, maxBytes: 1398104}, stringData: {keySyntax: data-key, maxBytes: 1048576}}}
core.v1.PersistentVolumeClaimSpec:
  properties:
    storageClassName: *name
    resources: {properties: {requests: {properties: {storage: {minimum: 0, exclusiveMinimum: true, pattern: '^\+?[0.]*[1-9]'}}}}}
core.v1.PersistentVolumeSpec: {atMostOne: [csi, hostPath, local, nfs, iscsi], properties: {storageClassName: *name, csi: {properties: {driver: {maxLength: 63, syntax: annotation-key}}}}}
core.v1.HostPathVolumeSource: {properties: {path: {not: {pattern: '(^|/)\.\.(/|$)'}}}}
resource.v1.DeviceClaim: {properties: {requests: {uniqueBy: [name], items: {properties: {name: *label}}}}}
resource.v1.ExactDeviceRequest: {properties: {deviceClassName: *name}}
storage.v1.StorageClass: {properties: {provisioner: {syntax: annotation-key}}}
core.v1.PersistentVolumeClaimTemplate:
  properties: {spec: {required: [accessModes, resources], properties: {resources: {required: [requests]}}}}
node.v1.RuntimeClass: {properties: {handler: *label}}
rbac.v1.Role:
  name: *anyName
  properties: {rules: {items: {not: {required: [nonResourceURLs]}}}}
rbac.v1.ClusterRole: {name: *anyName}
rbac.v1.RoleBinding: {name: *anyName, properties: {roleRef: {properties: {kind: {enum: [Role, ClusterRole]}}}}}
rbac.v1.ClusterRoleBinding: {name: *anyName, properties: {roleRef: {properties: {kind: {enum: [ClusterRole]}}}}}
rbac.v1.RoleRef: {properties: {name: *anyName, apiGroup: {enum: [rbac.authorization.k8s.io]}}}
rbac.v1.Subject:
  properties: {kind: {enum: [ServiceAccount, User, Group]}, apiGroup: {enum: [rbac.authorization.k8s.io]}}
  anyOf:
  - {properties: {kind: {enum: [User, Group]}}}
  - {properties: {name: *name}, not: {required: [apiGroup]}}
rbac.v1.PolicyRule: {allOf: [{atMostOne: [nonResourceURLs, resources]}, {atMostOne: [nonResourceURLs, apiGroups]}]}
certificates.v1.CertificateSigningRequest: {name: *anyName}
certificates.v1.ClusterTrustBundle: {name: *anyName}
certificates.v1beta1.ClusterTrustBundle: {name: *anyName}
apiregistration.v1.APIService: {name: *anyName}
apiextensions.v1.CustomResourceDefinitionSpec:
  properties: {group: *name, scope: {enum: [Namespaced, Cluster]}, versions: {uniqueBy: [name]}}
