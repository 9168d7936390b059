version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
    rules:
      # These names are deprecated for other programs, and not for this one.
      - linters: [staticcheck]
        text: "SA1019: .* is deprecated: [Oo]nly (the )?agentrt"
formatters:
  enable:
    - gofmt
