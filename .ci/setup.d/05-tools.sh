conda_install golangci-lint=2.12.2 golangci-lint
conda_install actionlint actionlint
conda_install goreleaser goreleaser
