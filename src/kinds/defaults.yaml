# What `strip --defaults` removes too: values that a server puts back if they are left out. `diff` reads this too.
# Order matters where a rule has `sameAs` or `removed`. tests/e2e/defaults.rs checks this file against a real server.

# Pods and their templates.
- when: default
  within: podTemplate
  fields:
    /metadata: {}
    /spec/dnsPolicy: ClusterFirst
    /spec/restartPolicy: Always
    /spec/schedulerName: default-scheduler
    /spec/securityContext: {}
    /spec/terminationGracePeriodSeconds: 30
- {when: default, within: podTemplate, path: /spec/serviceAccount, sameAs: {path: /spec/serviceAccountName}}
- {when: default, within: podTemplate, path: /spec/serviceAccountName, sameAs: {path: /spec/serviceAccount}}
- when: default
  within: podTemplate
  under: [/spec/volumes/*]
  fields:
    /configMap/defaultMode: 420
    /secret/defaultMode: 420
    /projected/defaultMode: 420
    /projected/sources/*/serviceAccountToken/expirationSeconds: 3600
    /projected/sources/*/downwardAPI/items/*/fieldRef/apiVersion: v1
    /projected/sources/*/downwardAPI/items/*/resourceFieldRef/divisor: "0"
    /downwardAPI/defaultMode: 420
    /downwardAPI/items/*/fieldRef/apiVersion: v1
    /downwardAPI/items/*/resourceFieldRef/divisor: "0"
    /ephemeral/volumeClaimTemplate/metadata: {}
    /ephemeral/volumeClaimTemplate/spec/volumeMode: Filesystem
    /hostPath/type: ""
    /iscsi/iscsiInterface: default
    /rbd/pool: rbd
    /rbd/user: admin
    /rbd/keyring: /etc/ceph/keyring
    /azureDisk/cachingMode: ReadWrite
    /azureDisk/fsType: ext4
    /azureDisk/kind: Shared
    /azureDisk/readOnly: false
    /scaleIO/storageMode: ThinProvisioned
    /scaleIO/fsType: xfs
- when: default
  within: podTemplate
  under: [/spec/volumes/*/image]
  if: [{path: /reference, latest: true}]
  fields: {/pullPolicy: Always}
- when: default
  within: podTemplate
  under: [/spec/volumes/*/image]
  if: [{path: /reference, latest: false}]
  fields: {/pullPolicy: IfNotPresent}
- when: default
  within: container
  fields:
    /resources: {}
    /terminationMessagePath: /dev/termination-log
    /terminationMessagePolicy: File
    /ports/*/protocol: TCP
    /env/*/valueFrom/fieldRef/apiVersion: v1
    /env/*/valueFrom/resourceFieldRef/divisor: "0"
    /env/*/valueFrom/fileKeyRef/optional: false
    /lifecycle/*/httpGet/path: /
    /lifecycle/*/httpGet/scheme: HTTP
- when: default
  within: container
  under: [/livenessProbe, /readinessProbe, /startupProbe]
  fields:
    /timeoutSeconds: 1
    /periodSeconds: 10
    /successThreshold: 1
    /failureThreshold: 3
    /httpGet/path: /
    /httpGet/scheme: HTTP
    /grpc/service: ""
- {when: default, within: container, if: [{path: /image, latest: true}], fields: {/imagePullPolicy: Always}}
- {when: default, within: container, if: [{path: /image, latest: false}], fields: {/imagePullPolicy: IfNotPresent}}

# A Pod gets more than a template does.
- select: {kind: pod.core}
  when: default
  fields:
    /spec/enableServiceLinks: true
    /spec/serviceAccountName: default
    /spec/priority: 0
    /spec/preemptionPolicy: PreemptLowerPriority
- {select: {kind: pod.core}, when: default, if: [{path: /spec/priorityClassName}], paths: [/spec/priority, /spec/preemptionPolicy]}
- select: {kind: pod.core}
  when: default
  unless:
  - {path: /spec/tolerations/*, is: {operator: Exists}}
  - {path: /spec/tolerations/*, is: {operator: Exists, effect: NoExecute}}
  path: /spec/tolerations/*
  values:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  prune: 1
- select: {kind: pod.core}
  when: default
  within: container
  path: /resources/requests/*
  sameAs: {path: /resources/limits/*}
  prune: 1
- select: {kind: pod.core}
  when: default
  if: [{path: /spec/hostNetwork, is: true}]
  path: /spec/*/*/ports/*/hostPort
  sameAs: {path: /spec/*/*/ports/*/containerPort}

# Workloads.
- select: {kind: deployment.apps}
  when: default
  fields:
    /spec/replicas: 1
    /spec/revisionHistoryLimit: 10
    /spec/progressDeadlineSeconds: 600
    /spec/strategy/type: RollingUpdate
- select: {kind: deployment.apps}
  when: default
  under: [/spec/strategy]
  fields: {/rollingUpdate/maxSurge: 25%, /rollingUpdate/maxUnavailable: 25%}
  prune: 2
- {select: {kind: daemonset.apps}, when: default, fields: {/spec/revisionHistoryLimit: 10, /spec/updateStrategy/type: RollingUpdate}}
- select: {kind: daemonset.apps}
  when: default
  under: [/spec/updateStrategy]
  fields: {/rollingUpdate/maxSurge: 0, /rollingUpdate/maxUnavailable: 1}
  prune: 2
- {select: {kind: replicaset.apps}, when: default, fields: {/spec/replicas: 1}}
- {select: {kind: replicationcontroller.core}, when: default, fields: {/spec/replicas: 1}}
- select: {kind: replicationcontroller.core}
  when: default
  paths: [/metadata/labels, /spec/selector]
  sameAs: {path: /spec/template/metadata/labels}
- select: {kind: statefulset.apps}
  when: default
  fields:
    /spec/replicas: 1
    /spec/revisionHistoryLimit: 10
    /spec/podManagementPolicy: OrderedReady
    /spec/serviceName: ""
    /spec/volumeClaimTemplates/*/apiVersion: v1
    /spec/volumeClaimTemplates/*/kind: PersistentVolumeClaim
    /spec/volumeClaimTemplates/*/spec/volumeMode: Filesystem
    /spec/updateStrategy/rollingUpdate/partition: 0
- {select: {kind: statefulset.apps}, when: default, fields: {/spec/persistentVolumeClaimRetentionPolicy/when*: Retain}, prune: 1}
# `rollingUpdate` is filled in only along with `type`.
- select: {kind: statefulset.apps}
  when: default
  if: [{path: /spec/updateStrategy/rollingUpdate}]
  fields: {/spec/updateStrategy/type: RollingUpdate}
- select: {kind: statefulset.apps}
  when: default
  under: [/spec/updateStrategy]
  if: [{path: /type, removed: true}]
  fields: {/rollingUpdate/partition: 0, /rollingUpdate/maxUnavailable: 1}
  prune: 2
- select: {kind: job.batch}
  when: default
  fields:
    /spec/parallelism: 1
    /spec/completionMode: NonIndexed
    /spec/manualSelector: false
    /spec/suspend: false
    /spec/podFailurePolicy/rules/*/onPodConditions/*/status: "True"
# With `parallelism` alone, a Job is a work queue.
- {select: {kind: job.batch}, when: default, if: [{path: /spec/parallelism, removed: true}], fields: {/spec/completions: 1}}
- {select: {kind: job.batch}, when: default, unless: [{path: /spec/backoffLimitPerIndex}], fields: {/spec/backoffLimit: 6}}
- {select: {kind: job.batch}, when: default, if: [{path: /spec/backoffLimitPerIndex}], fields: {/spec/backoffLimit: 2147483647}}
- select: {kind: job.batch}
  when: default
  unless: [{path: /spec/podFailurePolicy}]
  fields: {/spec/podReplacementPolicy: TerminatingOrFailed}
- {select: {kind: job.batch}, when: default, if: [{path: /spec/podFailurePolicy}], fields: {/spec/podReplacementPolicy: Failed}}
- {select: {kind: job.batch}, when: default, path: /metadata/labels, sameAs: {path: /spec/template/metadata/labels}}
- select: {kind: cronjob.batch}
  when: default
  fields:
    /spec/concurrencyPolicy: Allow
    /spec/suspend: false
    /spec/successfulJobsHistoryLimit: 3
    /spec/failedJobsHistoryLimit: 1
    /spec/jobTemplate/metadata: {}
- select: {kind: horizontalpodautoscaler.autoscaling}
  when: default
  fields:
    /spec/minReplicas: 1
    /spec/targetCPUUtilizationPercentage: 80
    /spec/metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
# An empty `behavior` stays: only with it are the directions filled in.
- select: {kind: horizontalpodautoscaler.autoscaling}
  when: default
  under: [/spec/behavior]
  fields:
    /scale*/selectPolicy: Max
    /scaleUp/stabilizationWindowSeconds: 0
    /scaleUp/policies: [{type: Pods, value: 4, periodSeconds: 15}, {type: Percent, value: 100, periodSeconds: 15}]
    /scaleDown/policies: [{type: Percent, value: 100, periodSeconds: 15}]
  prune: 1

# Networking.
- select: {kind: service.core}
  when: default
  fields:
    /spec/type: ClusterIP
    /spec/sessionAffinity: None
    /spec/internalTrafficPolicy: Cluster
    /spec/externalTrafficPolicy: Cluster
    /spec/allocateLoadBalancerNodePorts: true
    /spec/clusterIPs: [None]
    /spec/ports/*/protocol: TCP
- {select: {kind: service.core}, when: default, path: /spec/ports/*/targetPort, sameAs: {path: /spec/ports/*/port}}
- select: {kind: service.core}
  when: default
  if: [{path: /spec/sessionAffinity, is: ClientIP}]
  fields: {/spec/sessionAffinityConfig/clientIP/timeoutSeconds: 10800}
  prune: 2
# A headless Service without a selector has both families by default, and any other has one.
- select: {kind: service.core}
  when: default
  if: [{path: /spec/ipFamilyPolicy, is: SingleStack}]
  unless: [{path: /spec/clusterIP, is: None}]
  fields: {/spec/ipFamilyPolicy: SingleStack, /spec/ipFamilies: [IPv4]}
- select: {kind: service.core}
  when: default
  if: [{path: /spec/ipFamilyPolicy, is: SingleStack}, {path: /spec/selector/*}]
  fields: {/spec/ipFamilyPolicy: SingleStack, /spec/ipFamilies: [IPv4]}
- select: {kind: service.core}
  when: default
  if: [{path: /spec/ipFamilyPolicy, is: RequireDualStack}, {path: /spec/clusterIP, is: None}]
  unless: [{path: /spec/selector/*}]
  fields: {/spec/ipFamilyPolicy: RequireDualStack, /spec/ipFamilies: [IPv4, IPv6]}
- {select: {kind: endpoints.core}, when: default, fields: {/subsets/*/ports/*/protocol: TCP}}
- select: {kind: endpointslice.discovery.k8s.io}
  when: default
  fields: {/ports/*/protocol: TCP, /ports/*/name: "", /endpoints/*/conditions: {}}
- select: {kind: networkpolicy.networking.k8s.io}
  when: default
  fields: {/spec/ingress/*/ports/*/protocol: TCP, /spec/egress/*/ports/*/protocol: TCP}
- select: {kind: networkpolicy.networking.k8s.io}
  when: default
  unless: [{path: /spec/egress/*}]
  fields: {/spec/policyTypes: [Ingress]}
- select: {kind: networkpolicy.networking.k8s.io}
  when: default
  if: [{path: /spec/egress/*}]
  fields: {/spec/policyTypes: [Ingress, Egress]}
- {select: {kind: ingressclass.networking.k8s.io}, when: default, fields: {/spec/parameters/scope: Cluster}}

# Storage.
- {select: {kind: persistentvolumeclaim.core}, when: default, fields: {/spec/volumeMode: Filesystem}}
- {select: {kind: persistentvolumeclaim.core}, when: default, path: /spec/dataSourceRef, sameAs: {path: /spec/dataSource}}
- {select: {kind: persistentvolumeclaim.core}, when: default, path: /spec/dataSource, sameAs: {path: /spec/dataSourceRef}}
- select: {kind: persistentvolume.core}
  when: default
  fields:
    /spec/volumeMode: Filesystem
    /spec/persistentVolumeReclaimPolicy: Retain
    /spec/hostPath/type: ""
    /spec/iscsi/iscsiInterface: default
    /spec/rbd/pool: rbd
    /spec/rbd/user: admin
    /spec/rbd/keyring: /etc/ceph/keyring
    /spec/azureDisk/cachingMode: ReadWrite
    /spec/azureDisk/fsType: ext4
    /spec/azureDisk/kind: Shared
    /spec/azureDisk/readOnly: false
    /spec/scaleIO/storageMode: ThinProvisioned
    /spec/scaleIO/fsType: xfs
- {select: {kind: storageclass.storage.k8s.io}, when: default, fields: {/reclaimPolicy: Delete, /volumeBindingMode: Immediate}}
- select: {kind: csidriver.storage.k8s.io}
  when: default
  fields:
    /spec/attachRequired: true
    /spec/podInfoOnMount: false
    /spec/storageCapacity: false
    /spec/requiresRepublish: false
    /spec/seLinuxMount: false
    /spec/preventPodSchedulingIfMissing: false
    /spec/fsGroupPolicy: ReadWriteOnceWithFSType
    /spec/volumeLifecycleModes: [Persistent]

# Namespaces, policy and access.
- {select: {kind: secret.core}, when: default, fields: {/type: Opaque}}
- {select: {kind: namespace.core}, when: default, path: /metadata/labels/kubernetes.io~1metadata.name}
- {select: {kind: namespace.core}, when: default, fields: {/spec/finalizers: [kubernetes]}, prune: 1}
- select: {kind: limitrange.core}
  when: default
  under: ["/spec/limits/[type=Container]"]
  unless: [{path: /default/cpu}]
  path: /defaultRequest/cpu
  sameAs: {path: /min/cpu}
  prune: 1
- select: {kind: limitrange.core}
  when: default
  under: ["/spec/limits/[type=Container]"]
  unless: [{path: /default/memory}]
  path: /defaultRequest/memory
  sameAs: {path: /min/memory}
  prune: 1
- select: {kind: limitrange.core}
  when: default
  under: ["/spec/limits/[type=Container]"]
  unless: [{path: /default/ephemeral-storage}]
  path: /defaultRequest/ephemeral-storage
  sameAs: {path: /min/ephemeral-storage}
  prune: 1
- select: {kind: limitrange.core}
  when: default
  under: ["/spec/limits/[type=Container]"]
  path: /defaultRequest/*
  sameAs: {path: /default/*}
  prune: 1
- select: {kind: limitrange.core}
  when: default
  under: ["/spec/limits/[type=Container]"]
  path: /default/*
  sameAs: {path: /max/*}
  prune: 1
- {select: {kind: priorityclass.scheduling.k8s.io}, when: default, fields: {/preemptionPolicy: PreemptLowerPriority}}
- select: {group: rbac.authorization.k8s.io}
  when: default
  fields: {/subjects/*/apiGroup: rbac.authorization.k8s.io}
- select: {kind: flowschema.flowcontrol.apiserver.k8s.io}
  when: default
  fields: {/spec/matchingPrecedence: 1000}
- select: {kind: prioritylevelconfiguration.flowcontrol.apiserver.k8s.io}
  when: default
  under: [/spec/limited]
  fields:
    /nominalConcurrencyShares: 30
    /lendablePercent: 0
    /limitResponse/queuing/queues: 64
    /limitResponse/queuing/handSize: 8
    /limitResponse/queuing/queueLengthLimit: 50
- select: {group: resource.k8s.io}
  when: default
  under:
  - /spec/devices/requests/*/exactly
  - /spec/devices/requests/*/firstAvailable/*
  - /spec/spec/devices/requests/*/exactly
  - /spec/spec/devices/requests/*/firstAvailable/*
  fields: {/allocationMode: ExactCount, /count: 1, /tolerations/*/operator: Equal}
- {select: {kind: resourceclaimtemplate.resource.k8s.io}, when: default, fields: {/spec/metadata: {}}}

# Extensions of the API.
- select: {kind: customresourcedefinition.apiextensions.k8s.io}
  when: default
  fields: {/spec/conversion: {strategy: None}, /spec/conversion/webhook/clientConfig/service/port: 443}
- select: {kind: customresourcedefinition.apiextensions.k8s.io}
  when: default
  path: /spec/names/singular
  sameAs: {path: /spec/names/kind, lowercase: true}
- select: {kind: customresourcedefinition.apiextensions.k8s.io}
  when: default
  path: /spec/names/listKind
  sameAs: {path: /spec/names/kind, suffix: List}
- {select: {kind: apiservice.apiregistration.k8s.io}, when: default, fields: {/spec/service/port: 443}}
- select: {group: admissionregistration.k8s.io}
  when: default
  under: [/webhooks/*]
  fields:
    /failurePolicy: Fail
    /matchPolicy: Equivalent
    /namespaceSelector: {}
    /objectSelector: {}
    /reinvocationPolicy: Never
    /timeoutSeconds: 10
    /rules/*/scope: "*"
    /clientConfig/service/port: 443
- {select: {group: admissionregistration.k8s.io}, when: default, fields: {/spec/failurePolicy: Fail}}
- select: {group: admissionregistration.k8s.io}
  when: default
  under: [/spec/matchConstraints, /spec/matchResources]
  fields:
    /matchPolicy: Equivalent
    /namespaceSelector: {}
    /objectSelector: {}
    /resourceRules/*/scope: "*"
    /excludeResourceRules/*/scope: "*"
