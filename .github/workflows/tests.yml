name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

env:
  OMP_NUM_THREADS: "1"

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # check-install refuses a shallow checkout.
          persist-credentials: false

      - uses: actions/checkout@v5
        with:
          repository: conll/reference-coreference-scorers
          ref: f49f3f8a0e1cdc5ceba7c2a33013897369df5543
          path: .scorers/reference-coreference-scorers
          persist-credentials: false

      - uses: actions/checkout@v5
        with:
          repository: ufal/corefud-scorer
          ref: 4fd7b0e0c661aeeff88bc60c19ef507b84d1b590
          path: .scorers/corefud-scorer
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      # PyPI's torch for Linux brings gigabytes of CUDA. Every later install prefers this file.
      - name: Download torch for the CPU, once
        run: |
          pip download torch --no-deps --constraint constraints.txt \
            --index-url https://download.pytorch.org/whl/cpu --dest "$RUNNER_TEMP/wheels"
          echo "PIP_FIND_LINKS=$RUNNER_TEMP/wheels" >>"$GITHUB_ENV"

      - run: make lint manual check-install
        env:
          COREFBENCH_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

      - run: .venv/bin/pytest .ci/test_public_cases.py

      # Each file is checked against its pinned id whenever it is read.
      - name: Keep the corpora between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/corefbench/sources
          key: test-corpora-${{ hashFiles('loaders/**') }}

      - name: Download the open corpora
        run: .venv/bin/python .ci/download_corpora.py

      - run: COREFBENCH_TEST_DATA=~/.cache/corefbench/sources make test
        env:
          PYTEST_ADDOPTS: -m "not extra"

  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    env:
      PYTHONUTF8: "1" # The tests read and write their own files without naming an encoding.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt

      - run: python -m pip install --constraint constraints.txt --editable '.[baselines,cluster,llm,serve,dev]'

      # As `make quick`, since Windows has no make.
      - run: >-
          python -m pytest --numprocesses 2 --dist loadfile -m 'not slow and not extra'
          --ignore=tests/{pair,reg,span,stream,training}
