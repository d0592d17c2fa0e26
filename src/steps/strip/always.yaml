# What `strip` always removes. Users' `remove` rules have the same format.
# Every render reads this file, and block style is the quickest to parse.

- path: /status
- under:
  - /metadata
  paths:
  - /uid
  - /resourceVersion
  - /generation
  - /creationTimestamp
  - /deletionTimestamp
  - /deletionGracePeriodSeconds
  - /selfLink
  - /managedFields
- under:
  - /metadata/annotations
  paths:
  # Copies of the object as it was applied. In a Secret they hold its values.
  - /kubectl.kubernetes.io~1last-applied-configuration
  - /*.razee.io~1last-applied-configuration
  - /banzaicloud.com~1last-applied
  - /kapp.k14s.io~1original*
  - /kopf.zalando.org~1last-handled-configuration
  - /objectset.rio.cattle.io~1applied
  - /control-plane.alpha.kubernetes.io~1leader
  - /deployment.kubernetes.io~1*

# Nested templates.
- within: podTemplate
  path: /metadata/creationTimestamp
  prune: 1
- select:
    kind: cronjob.batch
  path: /spec/jobTemplate/metadata/creationTimestamp
  prune: 1
- select:
    kind: statefulset.apps
  paths:
  - /spec/volumeClaimTemplates/*/metadata/creationTimestamp
  - /spec/volumeClaimTemplates/*/status
- within: podTemplate
  path: /spec/volumes/*/ephemeral/volumeClaimTemplate/metadata/creationTimestamp
  prune: 1

# Controllers' bookkeeping.
- select:
    kind: daemonset.apps
  path: /metadata/annotations/deprecated.daemonset.template.generation
- select:
    kind: job.batch
  paths:
  - /metadata/annotations/batch.kubernetes.io~1job-tracking
  - /metadata/annotations/batch.kubernetes.io~1cronjob-scheduled-timestamp
- select:
    kind: persistentvolume.core
  path: /metadata/annotations/pv.kubernetes.io~1bound-by-controller
- select:
    kind: persistentvolumeclaim.core
  paths:
  - /metadata/annotations/pv.kubernetes.io~1bind-completed
  - /metadata/annotations/pv.kubernetes.io~1bound-by-controller
- select:
    kind: horizontalpodautoscaler.autoscaling
  paths:
  - /metadata/annotations/autoscaling.alpha.kubernetes.io~1conditions
  - /metadata/annotations/autoscaling.alpha.kubernetes.io~1current-metrics
- select:
    kind: endpoints.core
  path: /metadata/annotations/endpoints.kubernetes.io~1last-change-trigger-time
- select:
    kind: endpointslice
  path: /metadata/annotations/endpoints.kubernetes.io~1last-change-trigger-time
- select:
    kind: service.core
  path: /metadata/annotations/cloud.google.com~1neg-status
- select:
    kind: secret.core
  path: /metadata/annotations/kubernetes.io~1service-account.uid
- select:
    kind: pod.core
  paths:
  - /metadata/annotations/cni.projectcalico.org~1containerID
  - /metadata/annotations/cni.projectcalico.org~1podIP*
  - /metadata/annotations/k8s.v1.cni.cncf.io~1network*-status
