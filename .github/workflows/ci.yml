# Runs .ci/run, as a developer does.
name: ci
on:
  pull_request:
  # A pull request can read only its own cache and that of the branch that it would join.
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
      # buildah makes a mount namespace for the image that the tests build.
      options: --init --cap-add=SYS_ADMIN --security-opt=apparmor=unconfined
    env:
      CCACHE_DIR: /ccache
      CCACHE_MAXSIZE: 2G
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds earlier releases.
          fetch-depth: 0
          persist-credentials: false
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: .ci/run
