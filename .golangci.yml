version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # It cannot follow a response through test helpers.
      - { path: _test\.go, linters: [bodyclose] }
      # Store embeds several components, and a selector such as s.writer.mu says which one is meant.
      - { path: stats/warehouse/duckdb/, linters: [staticcheck], text: QF1008 }
  settings:
    misspell:
      mode: restricted
    nolintlint:
      require-explanation: true
      require-specific: true
      # What bodyclose reports depends on the linter's cache.
      allow-unused: true
    # Imports point one way; docs/architecture.md has the layers.
    depguard:
      rules:
        gin:
          files: ["!**/internal/**", "!**/bench/**"]
          deny: [{ pkg: github.com/gin-gonic/gin, desc: only internal/ imports gin }]
        registry-domain:
          files: ["**/internal/registry/**", "!**/internal/registry/api/**", "!$test"]
          deny: [{ pkg: github.com/gin-gonic/gin, desc: only the registry's api package imports gin }]
        registry-http:
          files: ["**/internal/registry/*/*.go", "!**/internal/registry/api/**", "!$test"]
          deny:
            - { pkg: net/http, desc: domain packages return errdefs errors }
            - { pkg: github.com/evalloop/evalloop/internal/httpserver, desc: domain packages return errdefs errors }
        wire-format:
          files: ["**/routing/**", "!$test"]
          deny:
            - { pkg: github.com/tidwall, desc: routing parses no wire format; use providers.Format }
            - { pkg: github.com/evalloop/evalloop/providers/, desc: routing uses only the contract in package providers }
        duckdb:
          files: ["!**/stats/warehouse/duckdb/**", "!**/bench/**"]
          deny: [{ pkg: github.com/duckdb, desc: only stats/warehouse/duckdb imports DuckDB }]
        schema:
          list-mode: lax
          files: ["**/schema/**", "!$test"]
          allow: [github.com/evalloop/evalloop/schema]
          deny: &project [{ pkg: github.com/evalloop/evalloop, desc: that package is in a higher layer }]
        scorecard:
          list-mode: lax
          files: ["**/scorecard/**", "!$test"]
          allow: [github.com/evalloop/evalloop/schema, github.com/evalloop/evalloop/scorecard]
          deny: *project
        candidates:
          list-mode: lax
          files: ["**/candidates/**", "!$test"]
          allow: [github.com/evalloop/evalloop/schema, github.com/evalloop/evalloop/scorecard]
          deny: *project
        domain:
          list-mode: lax
          allow: [github.com/evalloop/evalloop/internal/periodic]
          files: ["**/diff/**", "**/stats/**", "**/providers/**", "!**/bench/**", "!$test"]
          deny:
            - { pkg: github.com/evalloop/evalloop/client, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/routing, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/pipelines, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/internal, desc: that package is in a higher layer }
        client:
          files: ["**/client/**", "!$test"]
          deny:
            - { pkg: github.com/evalloop/evalloop/routing, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/pipelines, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/internal, desc: that package is in a higher layer }
        routing:
          list-mode: lax
          allow: [github.com/evalloop/evalloop/internal/periodic]
          files: ["**/routing/**", "!**/bench/**", "!$test"]
          deny:
            - { pkg: github.com/evalloop/evalloop/pipelines, desc: that package is in a higher layer }
            - { pkg: github.com/evalloop/evalloop/internal, desc: that package is in a higher layer }
            - { pkg: github.com/gin-gonic/gin, desc: only the top-level internal/ imports gin }
        pipelines:
          files: ["**/pipelines/**", "!$test"]
          deny: [{ pkg: github.com/evalloop/evalloop/internal, desc: that package is in a higher layer }]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
