name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    # The tests unpack Debian's packages, and give each agent client a namespace of its own.
    container:
      image: rust:1.95-bookworm
      options: --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - uses: mamba-org/setup-micromamba@v2
      - run: apt-get update && apt-get install -y python3-venv && rustup component add clippy rustfmt
      - uses: actions/cache@v4
        with:
          path: target
          key: ${{ hashFiles('Cargo.lock', 'scripts/install-tools') }}
      - run: .ci/run
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 20}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: rustup toolchain install 1.95 --profile minimal --component clippy && rustup default 1.95
      - run: scripts/install-tools pytest linters pyright mcp-sdk
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --lib
      # The other suites need Debian's packages, Linux's namespaces or GNU's tools.
      - run: >-
          cargo test --locked --test cli --
          --skip claude_code main_job:: processes:: platforms:: daemon:: checkpoints:: install:: mcp::
