version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # It has asserted the error that it returns.
        - (github.com/officed/officed/office/officetest.Client).Refused
  exclusions:
    presets:
      - std-error-handling
    rules:
      # encoding/json/v2 has this option.
      - linters: [staticcheck]
        text: 'SA5008: .*"?embed'
formatters:
  enable:
    - gofmt
