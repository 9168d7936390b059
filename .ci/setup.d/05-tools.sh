conda_install golangci-lint=2.12.2 golangci-lint
