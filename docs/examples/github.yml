# Gates pushes and pull requests. Replace OWNER with the owner of your copy of moai-loop.
name: Gates
on:
  push:
    branches: [main]
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
  security-events: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - run: python3 -m venv .venv && .venv/bin/pip install -e . pyright pytest
      - uses: OWNER/moai-loop@main
        with:
          args: --output sarif=moai.sarif
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() && hashFiles('moai.sarif') != '' }}
        with: {sarif_file: moai.sarif}
