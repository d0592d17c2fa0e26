# Describes prerender to a catalog of KRM functions. Before you publish it, make `image` the name that you pushed, and
# `usage` and `examples`, which are paths from the repository's root, into URLs.
apiVersion: config.kubernetes.io/v1alpha1
kind: KRMFunctionDefinition
metadata:
  name: render.prerender.krm
spec:
  group: prerender.krm
  names:
    kind: Render
  description: Resolves references in Kubernetes manifests and strips volatile fields.
  tags: [mutator, gitops]
  versions:
  - name: v1
    # An escaped reference comes out as a plain one, which a second run would resolve.
    idempotent: false
    license: Apache-2.0
    usage: docs/config.md
    examples:
    - docs/commands/resolve.md
    - docs/commands/strip.md
    runtime:
      container:
        image: prerender
