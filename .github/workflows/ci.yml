name: ci

on: [push, pull_request]

permissions:
  contents: read

jobs:
  dev:
    name: ./dev ${{ matrix.command }}
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # The thread sanitizer turns address randomisation off for its own process.
      options: --security-opt seccomp=unconfined
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [test, lint, check address, check thread, check arm, check headers, check consumers]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates curl bzip2
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - if: matrix.command == 'lint' || matrix.command == 'check thread'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ./dev ${{ matrix.command }}
