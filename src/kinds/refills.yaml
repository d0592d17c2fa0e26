# What comes back when an update leaves it out, besides defaults.yaml. `diff` reads this, and `strip` doesn't.

# Defaults that `strip --defaults` must leave, or removes anyway.
- {select: {group: rbac.authorization.k8s.io}, when: default, fields: {/roleRef/apiGroup: rbac.authorization.k8s.io}}
- {select: {kind: statefulset.apps}, when: default, path: /spec/volumeClaimTemplates/*/status}
- {select: {kind: namespace.core}, when: default, path: /spec/finalizers}
# A volume that names no source is an emptyDir.
- {when: default, within: podTemplate, under: [/spec/volumes/*], unless: [{path: /*/*}], fields: {/emptyDir: {}}}
# Tailor writes its own records again.
- {when: default, path: /metadata/annotations/tailor.opendevstack.org~1*}
# A controller fills these in again at once.
- {select: {kind: clusterrole}, when: default, if: [{path: /aggregationRule}], path: /rules}

# The server keeps the old value of these, so taking one out of a manifest does nothing.
- {within: podTemplate, path: /spec/serviceAccountName, sameAs: {path: /spec/serviceAccount}}
- {select: {kind: service.core}, paths: [/spec/clusterIP, /spec/clusterIPs, /spec/ipFamilyPolicy, /spec/ipFamilies]}
- {select: {kind: service.core}, if: [{path: /spec/type, is: NodePort}], path: /spec/ports/*/nodePort}
- select: {kind: service.core}
  if: [{path: /spec/type, is: LoadBalancer}]
  unless: [{path: /spec/allocateLoadBalancerNodePorts, is: false}]
  path: /spec/ports/*/nodePort
- {select: {kind: service.core}, if: [{path: /spec/externalTrafficPolicy, is: Local}], path: /spec/healthCheckNodePort}
- {select: {kind: route, group: route.openshift.io}, path: /spec/host}
- {select: {kind: route, group: core}, path: /spec/host}
