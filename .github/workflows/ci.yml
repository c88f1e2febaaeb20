name: ci
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - if: runner.os == 'macOS'
        run: brew install shellcheck
      - run: .ci/run
  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      # No engine is installed here, and that one test needs them.
      - run: cargo test --locked --lib -- --skip whatever_is_known_is_what_the_engines_say
      - run: cargo run --locked -- generate --plan testdata/example/plan.json --dry-run
