version: 2
project_name: agentrt
builds:
  - main: ./cmd/agentrt
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X github.com/agentrt-go/agentrt/cmd/cli.version={{ .Version }}-g{{ .ShortCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - name_template: "agentrt_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs/**/*]
changelog:
  disable: true
release:
  github: {owner: agentrt-go, name: agentrt}
