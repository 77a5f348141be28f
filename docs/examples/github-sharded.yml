# Runs the tests on four machines, and judges them once. A shard that leaves no report is unknown.
name: Sharded gates
on: pull_request
permissions:
  contents: read
jobs:
  tests:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: pip install -e . pytest pytest-cov pytest-split
      - run: pytest --splits 4 --group ${{ matrix.shard }} --junitxml=out/junit.xml --cov --cov-report=lcov:out/lcov.info
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out/
  check:
    needs: tests
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/shards
      - run: python3 -m venv .venv && .venv/bin/pip install -e . pyright pytest
      - uses: OWNER/moai-loop@main
        with:
          args: >-
            --include-coverage --expect-reports 4
            --tests-report ${{ runner.temp }}/shards/*/junit.xml
            --coverage-report ${{ runner.temp }}/shards/*/lcov.info
