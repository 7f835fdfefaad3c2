# A pull request is untrusted. So the code that runs is the base branch's, the pull request
# supplies data only, and the job has no secrets and a read-only token. GitHub takes this file from
# the pull request, so a pass counts only if that changes nothing outside leaderboard/submissions.
name: Submissions

on:
  # A run on main fills the cache of corpora, which pull requests can then read.
  push:
    branches: [main]
    paths:
      - leaderboard/submissions/**
      - loaders/**
  pull_request:
    paths:
      - leaderboard/submissions/**

permissions:
  contents: read

concurrency:
  group: submissions-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - name: Check out the base branch's code
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha || github.sha }}
          path: trusted
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - run: python -m pip install ./trusted

      # Each file is checked against its pinned id whenever it is read.
      - name: Keep the corpora between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/corefbench/sources
          key: corpora-${{ hashFiles('trusted/loaders/**') }}
          restore-keys: corpora-

      - name: Check out the pull request's submissions
        uses: actions/checkout@v5
        with:
          path: proposed
          sparse-checkout: /leaderboard/submissions/
          sparse-checkout-cone-mode: false
          persist-credentials: false

      - name: Validate them and build the site
        env:
          COREFBENCH_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
        run: |
          # Messages quote the submissions, and must not be taken for workflow commands.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT

          submissions=proposed/leaderboard/submissions
          if [ -L proposed/leaderboard ] || [ -L "$submissions" ]; then
            echo "leaderboard/submissions must be a real folder."
            exit 1
          fi
          corefbench submission validate "$submissions"/*/
          corefbench leaderboard build "$submissions" -o site

      - name: Keep the site as a preview
        uses: actions/upload-artifact@v4
        with:
          name: leaderboard
          path: site
          retention-days: 14
