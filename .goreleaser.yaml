# docs/install.md says how to build a release, and what has been tried.
version: 2
project_name: evalloop

before:
  hooks: [bash -c ".ci/notices > NOTICES"]

builds:
  - &portable
    id: evalctl
    binary: evalctl
    main: ./cmd/evalctl
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath, -tags=nomsgpack] # Nothing uses gin's MessagePack, which costs memory.
    ldflags: ["-s -w -X github.com/evalloop/evalloop/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - { <<: *portable, id: router, binary: router, main: ./cmd/router }
  - { <<: *portable, id: registry, binary: registry, main: ./cmd/registry }

  # These two link DuckDB, so each target needs a C++ compiler of its own.
  - &duckdb
    <<: *portable
    id: evalloop
    binary: evalloop
    main: ./cmd/evalloop
    targets: [linux_amd64, linux_arm64]
    env:
      - CGO_ENABLED=1
      - CC={{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-linux-gnu-gcc
      - CXX={{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-linux-gnu-g++
  - { <<: *duckdb, id: collector, binary: collector, main: ./cmd/collector }

archives:
  - allow_different_binary_count: true
    wrap_in_directory: true
    format_overrides: [{ goos: windows, formats: [zip] }]
    files: [LICENSE, NOTICES, README.md, CHANGELOG.md, CONTRIBUTING.md, docs/*, examples/*/*.y*ml, examples/run/*.csv, examples/run/*.sh]

checksum:
  name_template: checksums.txt

release:
  draft: true
