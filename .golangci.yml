version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Each layer may import only itself and the layers before it. Tests may also import later layers, for
    # a controller to run or a server to run it on.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["${config-path}/internal/**", "${config-path}/models/api/**", "!$test"]
          deny: &project [{pkg: github.com/levelcheck/levelcheck/, desc: it is in a later layer}]
          allow:
            - github.com/levelcheck/levelcheck/internal
            - github.com/levelcheck/levelcheck/models/api$
        data:
          list-mode: lax
          files: ["${config-path}/harness/schedule/**", "${config-path}/harness/history/**", "!$test"]
          deny: *project
          allow:
            - github.com/levelcheck/levelcheck/internal
            - github.com/levelcheck/levelcheck/models/api$
            - github.com/levelcheck/levelcheck/harness/schedule
            - github.com/levelcheck/levelcheck/harness/history
        models:
          list-mode: lax
          files: ["${config-path}/models/**", "!$test"]
          deny: *project
          allow:
            - github.com/levelcheck/levelcheck/internal
            - github.com/levelcheck/levelcheck/harness/schedule
            - github.com/levelcheck/levelcheck/harness/history
            - github.com/levelcheck/levelcheck/models
        extension-points:
          list-mode: lax
          files: ["${config-path}/faults/**", "${config-path}/properties/**", "${config-path}/harness/workload/**", "!$test"]
          deny: *project
          allow:
            - github.com/levelcheck/levelcheck/internal
            - github.com/levelcheck/levelcheck/harness/schedule
            - github.com/levelcheck/levelcheck/harness/history
            - github.com/levelcheck/levelcheck/models
            - github.com/levelcheck/levelcheck/faults
            - github.com/levelcheck/levelcheck/properties
            - github.com/levelcheck/levelcheck/harness/workload
        engine:
          list-mode: lax
          files: ["${config-path}/harness/internal/**", "!$test"]
          deny: *project
          allow:
            - github.com/levelcheck/levelcheck/internal
            - github.com/levelcheck/levelcheck/harness/schedule
            - github.com/levelcheck/levelcheck/harness/history
            - github.com/levelcheck/levelcheck/models
            - github.com/levelcheck/levelcheck/faults
            - github.com/levelcheck/levelcheck/properties
            - github.com/levelcheck/levelcheck/harness/workload
            - github.com/levelcheck/levelcheck/harness/internal
        entry-point:
          list-mode: lax
          files: ["${config-path}/harness/*.go", "!$test"]
          deny:
            - {pkg: github.com/levelcheck/levelcheck/controllers_under_test, desc: it is in a later layer}
            - {pkg: github.com/levelcheck/levelcheck/test, desc: it is in a later layer}
    forbidigo:
      forbid:
        - {pattern: '^rapid\.(Make)?Check$', msg: "use rapidtest.Check, which has a fixed seed"}
    staticcheck:
      # Messages begin with the name of a field, such as Config.CRDs.
      checks: [all, -ST1005]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: unused-parameter
        - name: var-naming
  exclusions:
    generated: strict
    rules:
      # This file must contain the released documentation's snippets unchanged.
      - {path: test/adoption/snippets_test.go, linters: [revive], text: unused-parameter}
formatters:
  enable:
    - gofmt
