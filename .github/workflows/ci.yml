name: ci
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run starts a Docker engine of its own, on Debian, as root.
    container:
      image: golang:1.26-bookworm
      options: --privileged
      volumes:
        - engine:/var/lib/agentrt-ci
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # A cache cannot be updated, so each commit saves its own and starts from the latest.
      - name: Cache Go's modules and builds, and the linter's results
        uses: actions/cache@v4
        with:
          path: |
            /go/pkg/mod
            ~/.cache/go-build
            ~/.cache/golangci-lint
          key: go-${{ hashFiles('go.sum') }}-${{ github.sha }}
          restore-keys: |
            go-${{ hashFiles('go.sum') }}-
            go-
      - name: Cache the tools that .ci/setup.d installs
        uses: actions/cache@v4
        with:
          path: ~/.cache/agentrt-ci
          key: tools-${{ hashFiles('.ci/env.sh', '.ci/setup.d/*', 'scripts/*.sh') }}
      - name: Install Python and micromamba
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          apt-get update -qq
          apt-get install -y -qq python3-venv bzip2
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      # The benchmarks' data and recorded outputs are not in the repository; see docs/verified.md.
      - name: Fetch the ground truth
        env:
          ARCHIVE: ${{ secrets.AGENTRT_TESTDATA_URL }}
        run: mkdir /testdata && curl -fsSL "$ARCHIVE" | tar -xz -C /testdata
      - run: bash .ci/run
        env:
          AGENTRT_TESTDATA: /testdata
