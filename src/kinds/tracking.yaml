# The labels and annotations that deployment tools add to what they apply. `strip` removes them from exports, and
# `diff` takes the tool to add them again.

- when: added
  by: [helm*]
  if: [{path: /metadata/annotations/meta.helm.sh~1release-name}]
  paths: [/metadata/annotations/meta.helm.sh~1*, /metadata/labels/app.kubernetes.io~1managed-by]
- {when: added, by: [helm-controller], path: /metadata/labels/helm.toolkit.fluxcd.io~1name*}
- {when: added, by: [kustomize-controller], path: /metadata/labels/kustomize.toolkit.fluxcd.io~1name*}
- when: added
  by: [argocd*]
  under: [/metadata]
  paths:
  - /annotations/argocd.argoproj.io~1tracking-id
  - /annotations/argocd.argoproj.io~1installation-id
  - /labels/argocd.argoproj.io~1instance
# People use this label too, along with the name.
- when: added
  by: [argocd*]
  if: [{path: "/metadata/managedFields/[manager=argocd*]"}]
  unless: [{path: /metadata/annotations/argocd.argoproj.io~1tracking-id}, {path: /metadata/labels/app.kubernetes.io~1name}]
  path: /metadata/labels/app.kubernetes.io~1instance
- {when: added, by: [kubectl*], path: /metadata/labels/applyset.kubernetes.io~1part-of}
# kapp also labels pods, and narrows selectors to them.
- when: added
  by: [kapp]
  paths:
  - /metadata/annotations/kapp.k14s.io~1identity
  - /metadata/annotations/kapp.k14s.io~1original*
  - /metadata/labels/kapp.k14s.io~1app
  - /metadata/labels/kapp.k14s.io~1association
  - /spec/selector/kapp.k14s.io~1app
  - /spec/selector/matchLabels/kapp.k14s.io~1app
  - /spec/volumeClaimTemplates/*/metadata/labels/kapp.k14s.io~1a*
- {when: added, by: [kapp], within: podTemplate, paths: [/metadata/labels/kapp.k14s.io~1app, /metadata/labels/kapp.k14s.io~1association]}
