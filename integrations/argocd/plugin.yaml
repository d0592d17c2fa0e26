# The sidecar image holds this file at /home/argocd/cmp-server/config/plugin.yaml.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: prerender
spec:
  # Argo CD runs this even for an application that names the plugin.
  discover:
    find:
      command: [prerender, argocd, discover]
  generate:
    command: [prerender, argocd, generate]
  parameters:
    dynamic:
      command: [prerender, argocd, parameters]
  # For private remote bases of kustomize. Any tenant's build can then use the repository's credentials.
  # provideGitCreds: true
