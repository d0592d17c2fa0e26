# One Application for each cluster that Argo CD knows. Each renders from its own cluster's recording.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - clusters:
      # This leaves out the cluster that Argo CD runs in, unless it has a Secret like the others.
      selector:
        matchLabels: {argocd.argoproj.io/secret-type: cluster}
  template:
    metadata:
      name: shop-{{.nameNormalized}}
    spec:
      project: default
      destination: {name: "{{.name}}", namespace: shop}
      syncPolicy: {automated: {prune: true}}
      source:
        repoURL: https://git.example.com/shop.git
        path: shop
        plugin:
          name: prerender
          env:
          - {name: CLUSTER, value: "{{.nameNormalized}}"}
