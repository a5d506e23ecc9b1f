version: 2
project_name: shout

builds:
  - &build
    id: shout
    main: ./cmd/shout
    binary: shout
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - <<: *build
    id: shout-tail
    main: ./cmd/shout-tail
    binary: shout-tail

archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs/*]
    format_overrides:
      - goos: windows
        formats: [zip]

changelog:
  disable: true
