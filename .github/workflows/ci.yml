name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    steps:
      # Without git, the checkout is an archive, and scripts/lint finds no files.
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
  # A unity build hides missing includes.
  file-by-file:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build gpuwhy_support && cmake --preset dev && cmake --build build-dev
