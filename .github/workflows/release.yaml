# A tag vX.Y.Z that matches Cargo.toml publishes the files that docs/install.md lists, and the images IMAGE:vX.Y.Z and
# IMAGE:vX.Y.Z-argocd, where IMAGE is REGISTRY/IMAGE_NAME. Set these in the repository:
#   variables  REGISTRY (a host), IMAGE_NAME (the path on it), REGISTRY_USERNAME
#   secret     REGISTRY_PASSWORD
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  IMAGE: ${{ vars.REGISTRY }}/${{ vars.IMAGE_NAME }}

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
    - uses: actions/checkout@v5
    - name: Check the registry settings
      env:
        REGISTRY: ${{ vars.REGISTRY }}
        IMAGE_NAME: ${{ vars.IMAGE_NAME }}
        REGISTRY_USERNAME: ${{ vars.REGISTRY_USERNAME }}
      run: ': "${REGISTRY:?}" "${IMAGE_NAME:?}" "${REGISTRY_USERNAME:?}"'
    - name: Check that the tag is the crate's version
      run: |
        version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
        if [[ $GITHUB_REF_NAME != "v$version" ]]; then
          echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml says $version"
          exit 1
        fi
    - name: Check that cargo-binstall can find this repository
      run: |
        wanted="repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""
        if ! grep -qxF "$wanted" Cargo.toml; then
          echo "::error::Add this line under [package] in Cargo.toml: $wanted"
          exit 1
        fi

  install:
    runs-on: ubuntu-24.04
    steps:
    - uses: actions/checkout@v5
    - run: rustup toolchain install stable --profile minimal --no-self-update
    - name: Install the program as its users do
      run: cargo +stable test --locked --test install

  binaries:
    needs: [check, install]
    strategy:
      matrix:
        include:
        # A static glibc would still load the host's NSS modules to look up a name, and can crash in them. musl loads none.
        - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
        - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
        - {runner: macos-15-intel, target: x86_64-apple-darwin}
        - {runner: macos-15, target: aarch64-apple-darwin}
        - {runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: prerender${{ matrix.suffix }}
    steps:
    - uses: actions/checkout@v5
    - name: Install a C compiler for musl
      if: runner.os == 'Linux'
      run: sudo apt-get update && sudo apt-get install --yes musl-tools && echo TARGET_CC=musl-gcc >>"$GITHUB_ENV"
    - run: rustup toolchain install stable --profile minimal --no-self-update --target "$TARGET"
    # It writes the list of crates into the binary, from which the SBOM is made.
    - run: cargo +stable install --locked cargo-auditable@0.7.7
    - run: cargo +stable auditable build --release --locked --target "$TARGET"
    - name: Run the README's example
      run: '"target/$TARGET/release/$BINARY" fixtures/shop | grep -F "replicas: 3"'
    - name: Pack
      run: |
        mkdir dist
        cp "target/$TARGET/release/$BINARY" .
        archive=dist/prerender-$GITHUB_REF_NAME-$TARGET
        if [[ $RUNNER_OS == Windows ]]; then
          7z a "$archive.zip" "$BINARY" LICENSE README.md
        else
          tar -czf "$archive.tar.gz" "$BINARY" LICENSE README.md
        fi
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ matrix.target }}
        path: dist/
        if-no-files-found: error

  # Each architecture builds on a machine of its own kind, because emulating the compiler is very slow.
  images:
    needs: [check, install]
    strategy:
      matrix:
        include:
        - {runner: ubuntu-24.04, arch: amd64}
        - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
    - uses: actions/checkout@v5
    - uses: docker/login-action@v3
      with:
        registry: ${{ vars.REGISTRY }}
        username: ${{ vars.REGISTRY_USERNAME }}
        password: ${{ secrets.REGISTRY_PASSWORD }}
    - name: Build, try and push
      run: |
        default=$IMAGE:$GITHUB_REF_NAME-$ARCH
        argocd=$IMAGE:$GITHUB_REF_NAME-argocd-$ARCH
        docker build --tag "$default" .
        docker build --tag "$argocd" --target argocd .
        docker run --rm --network none "$default" --version
        test "$(docker image inspect --format '{{.Size}}' "$default")" -lt 40000000
        docker push "$default"
        docker push "$argocd"

  publish:
    needs: [binaries, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
    - uses: actions/checkout@v5
    - uses: actions/download-artifact@v5
      with:
        path: dist
        merge-multiple: true
    - uses: anchore/sbom-action/download-syft@v0
      with:
        syft-version: v1.44.0
    - name: Write an SBOM for each archive
      working-directory: dist
      run: |
        for archive in prerender-*; do
          syft scan "file:$archive" --select-catalogers +cargo-auditable-binary-cataloger --output "spdx-json=$archive.spdx.json"
          jq --exit-status 'any(.packages[]; .name == "rustls")' "$archive.spdx.json"
        done
    - name: Write the Homebrew formula and the checksums
      working-directory: dist
      run: |
        ../tools/homebrew-formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" >prerender.rb
        sha256sum prerender* >SHA256SUMS
    - name: Sign where each file came from
      uses: actions/attest-build-provenance@v3
      with:
        subject-checksums: dist/SHA256SUMS
    - uses: docker/login-action@v3
      with:
        registry: ${{ vars.REGISTRY }}
        username: ${{ vars.REGISTRY_USERNAME }}
        password: ${{ secrets.REGISTRY_PASSWORD }}
    - name: Join the architectures under one tag
      run: |
        for tag in "$IMAGE:$GITHUB_REF_NAME" "$IMAGE:$GITHUB_REF_NAME-argocd"; do
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
        done
    - name: Create the release
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
        PRERELEASE: ${{ contains(github.ref_name, '-') }}
      run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" dist/*
