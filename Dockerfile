# docker build -t prerender .                          the function: one static binary
# docker build -t prerender-argocd --target argocd .   the Argo CD sidecar
ARG RUST_IMAGE=rust:1.95-bookworm
# Set this to the image that your Argo CD runs, so that the sidecar has the same kustomize and helm.
ARG ARGOCD_IMAGE=quay.io/argoproj/argocd:v3.2.0

FROM ${RUST_IMAGE} AS build
# Further flags for `cargo build`.
ARG CARGO_FLAGS=
ENV BUILD="cargo build --release --locked --target host-tuple --config .cargo/static.toml ${CARGO_FLAGS}"
WORKDIR /build
# Dependencies get a layer of their own, which outlives changes to src/.
COPY Cargo.toml Cargo.lock ./
COPY .cargo .cargo
RUN mkdir src && echo 'fn main() {}' >src/main.rs && $BUILD
COPY src src
# COPY keeps file times, so without `touch` cargo could take the empty program for up to date.
RUN touch src/main.rs && $BUILD \
 && mkdir -p /image/usr/local/bin /image/etc/ssl/certs \
 && cp target/*/release/prerender /image/usr/local/bin/ \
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
