# A tag such as v0.1.0 publishes a release. CONTRIBUTING.md lists its files.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  TAG: ${{ github.ref_name }}
jobs:
  package:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:12
    env:
      JOBGATE_COMMIT: ${{ github.sha }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make test-unit
      - run: make package
      - run: make source
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ghcr.io
      DOWNLOAD_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Name the image and the chart
        run: |
          {
            echo "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}"
            echo "CHART_REGISTRY=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >>"$GITHUB_ENV"
      - run: make release
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$TOKEN"
          helm registry login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$TOKEN"
      - run: make push
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" --verify-tag --generate-notes dist/*
