version: "2"
run:
  build-tags: [e2e]
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # The direction of imports. Each rule forbids all of the project but what it allows.
    # A name stands for all that starts with it, unless it ends in $. Tests may import anything.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/internal/app/**", "**/internal/object/**", "**/internal/env/**", "**/internal/config/**", "**/internal/gittest/**", "**/internal/inputtest/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/object$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        state:
          list-mode: lax
          files: ["**/internal/state/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/env$
            - syncd/internal/object
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/env$
            - syncd/internal/object
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        api:
          list-mode: lax
          files: ["**/internal/api/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/config$
            - syncd/internal/env$
            - syncd/internal/object
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        health:
          list-mode: lax
          files: ["**/internal/health/**", "!$test"]
          allow:
            - syncd/internal/api$
            - syncd/internal/app$
            - syncd/internal/env$
            - syncd/internal/object
            - syncd/internal/reconcile$
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        sequence:
          list-mode: lax
          files: ["**/internal/sequence/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/health$
            - syncd/internal/object
            - syncd/internal/reconcile$
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        ingress:
          list-mode: lax
          files: ["**/internal/ingress/**", "!$test"]
          allow:
            - syncd/internal/config$
            - syncd/internal/object$
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        inputs:
          list-mode: lax
          files: ["**/internal/sync/*/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/config$
            - syncd/internal/object
            - syncd/internal/sync/
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        sync:
          list-mode: lax
          files: ["**/internal/sync/*.go", "!$test"]
          allow:
            - syncd/internal/api$
            - syncd/internal/app
            - syncd/internal/config$
            - syncd/internal/env$
            - syncd/internal/health$
            - syncd/internal/object
            - syncd/internal/reconcile$
            - syncd/internal/sequence$
            - syncd/internal/state$
            - syncd/internal/sync/
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        targets:
          list-mode: lax
          files: ["**/internal/target/**", "!$test"]
          allow:
            - syncd/internal/app$
            - syncd/internal/config$
            - syncd/internal/env$
            - syncd/internal/object
            - syncd/internal/reconcile
            - syncd/internal/state$
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        report:
          list-mode: lax
          files: ["**/internal/report/**", "!$test"]
          allow:
            - syncd/internal/api$
            - syncd/internal/app$
            - syncd/internal/config$
            - syncd/internal/env$
            - syncd/internal/health$
            - syncd/internal/image$
            - syncd/internal/object
            - syncd/internal/reconcile$
            - syncd/internal/sequence$
            - syncd/internal/state$
            - syncd/internal/sync
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        override:
          list-mode: lax
          files: ["**/internal/override/**", "!$test"]
          allow:
            - syncd/internal/api$
            - syncd/internal/app$
            - syncd/internal/config$
            - syncd/internal/env$
            - syncd/internal/health$
            - syncd/internal/object
            - syncd/internal/reconcile$
            - syncd/internal/report$
            - syncd/internal/state$
            - syncd/internal/sync
          deny: [{pkg: syncd/, desc: see the packages in docs/architecture.md}]
        targets-are-chosen-by-main:
          files: ["**/internal/**", "!**/internal/target/**", "!$test"]
          deny: [{pkg: syncd/internal/target, desc: only cmd/syncd chooses a target}]
        transports:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: syncd/internal/web, desc: only cmd/syncd wires the transports together}
            - {pkg: syncd/internal/kubeapi, desc: only cmd/syncd wires the transports together}
            - {pkg: syncd/internal/podman, desc: only cmd/syncd wires the transports together}
            - {pkg: syncd/internal/client, desc: only cmd/syncd wires the transports together}
            - {pkg: syncd/internal/metrics, desc: only cmd/syncd wires the transports together}
            - {pkg: syncd/internal/plan, desc: only cmd/syncd wires the transports together}
        controllers:
          files: ["**/internal/**", "!**/internal/target/embedded/**", "!**/internal/podman/**", "!$test"]
          deny: [{pkg: syncd/internal/reconcile/controller, desc: only the embedded target and its runtime run controllers}]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
