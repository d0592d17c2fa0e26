# docker build -t prerender .                          the function: one static binary
# docker build -t prerender-argocd --target argocd .   the Argo CD sidecar
ARG RUST_IMAGE=rust:1.95-bookworm
# The tests run this version. Set it to the image that your Argo CD runs, so that the sidecar has the same kustomize and helm.
ARG ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.4.3

FROM ${RUST_IMAGE} AS build
# A static binary under dist/, such as the dist/prerender of tools/build-static. With it, nothing is compiled.
ARG BINARY=
# Further flags for cargo.
ARG CARGO_FLAGS=
WORKDIR /build
COPY . .
# `cargo rustc` gives the flag to the last step alone. Procedural macros can't be built with it.
RUN [ -n "$BINARY" ] || cargo rustc --release --locked --bin prerender $CARGO_FLAGS -- -Ctarget-feature=+crt-static
RUN mkdir -p /image/usr/local/bin /image/etc/ssl/certs \
 && cp "${BINARY:-target/release/prerender}" /image/usr/local/bin/prerender \
 && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ \
 && echo 'nobody:x:65534:65534:nobody:/:/sbin/nologin' >/image/etc/passwd \
 && echo 'nobody:x:65534:' >/image/etc/group \
 && echo 'hosts: files dns' >/image/etc/nsswitch.conf

# kustomize and kpt run it with `--user nobody`, by name.
FROM scratch AS function
COPY --from=build /image /
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/prerender"]

FROM ${ARGOCD_IMAGE} AS argocd
COPY --from=build /image/usr/local/bin/prerender /usr/local/bin/
COPY integrations/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
USER 999
# The repo-server pod mounts this program.
ENTRYPOINT ["/var/run/argocd/argocd-cmp-server"]

# The last stage is the default.
FROM function
