# These run the `prerender` on your PATH, with the `kustomize` and `helm` that your apps need.
# Any file may be a build's input, so they run on every commit. Give flags such as `--flux PATH` as `args`.
- id: prerender-fleet-verify
  name: The rendered folder is up to date
  entry: prerender fleet render --verify
  language: system
  pass_filenames: false
  always_run: true
- id: prerender-fleet-check
  name: Each cluster would accept its apps
  entry: prerender fleet check
  language: system
  pass_filenames: false
  always_run: true
