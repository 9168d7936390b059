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
    # Exceptions are listed here and not in nolint comments. The linter shares its cache between checkouts, and looks
    # for such a comment in the checkout that first had the file, which may be gone.
    rules:
      - linters: [nilerr]
        path: (envs/envtest/play|sandbox/internal/setup/check)\.go$
      # These names are deprecated for other programs, and not for this one.
      - linters: [staticcheck]
        text: "SA1019: .* is deprecated: [Oo]nly (the )?agentrt"
formatters:
  enable:
    - gofmt
