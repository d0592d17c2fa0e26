# Values for Argo CD's Helm chart, argo-cd. They add the sidecar of repo-server-patch.yaml.
repoServer:
  # The chart would mount the token in each container, among them the one that runs every tenant's Helm and kustomize.
  # Another sidecar that needs a token must now mount its own, as this one does.
  automountServiceAccountToken: false
  # rbac.yaml names this account.
  serviceAccount: {name: argocd-repo-server}
  extraContainers:
  - name: prerender
    # Build it with `docker build --target argocd`, and name your copy here.
    image: prerender-argocd
    command: [/var/run/argocd/argocd-cmp-server]
    env:
    # Without this, applications can read only the fixtures in their repository.
    - name: PRERENDER_IN_CLUSTER
      value: "true"
    # What each AppProject may read, between commas. Name your own here: nothing else is read.
    - name: PRERENDER_ALLOW_PROJECT
      value: shop=shop,shop=db/secret/login
    # What every application may read besides.
    # - name: PRERENDER_ALLOW
    #   value: edge/service/gateway
    securityContext:
      runAsNonRoot: true
      runAsUser: 999
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
    volumeMounts:
    - {name: var-files, mountPath: /var/run/argocd}
    - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
    - {name: prerender-tmp, mountPath: /tmp}
    - {name: prerender-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  volumes:
  - name: prerender-tmp
    emptyDir: {}
  # This token goes to the sidecar alone.
  - name: prerender-token
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600}
      - configMap:
          name: kube-root-ca.crt
          items: [{key: ca.crt, path: ca.crt}]
      - downwardAPI:
          items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
