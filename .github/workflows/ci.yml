name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  workflow:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: docker://rhysd/actionlint:1.7.7

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        lowering: [graph, shader]
    env:
      LOWERING: ${{ matrix.lowering }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/setup verify
      - name: Compile and link every kernel against the real SDK
        run: .venv/bin/mpsgen verify --build-only --lowering "$LOWERING"
      - name: Look for a Metal device
        id: device
        run: |
          if swift -e 'import CoreGraphics; import Metal; exit(MTLCreateSystemDefaultDevice() == nil ? 1 : 0)'; then
            echo "present=true" >> "$GITHUB_OUTPUT"
          else
            echo "::warning::This runner has no Metal device, so no kernel ran."
          fi
      # A hosted runner's GPU is virtual, and no fair judge: these two report, and do not block.
      - if: steps.device.outputs.present
        continue-on-error: true
        run: .venv/bin/mpsgen probe --lowering "$LOWERING" --json probe.json
      - if: ${{ !cancelled() && steps.device.outputs.present }}
        continue-on-error: true
        run: .venv/bin/mpsgen verify --lowering "$LOWERING" --timeout 600 --json verify.json --report verify.html
      - if: ${{ !cancelled() && steps.device.outputs.present }}
        uses: actions/upload-artifact@v4
        with:
          name: macos-${{ matrix.lowering }}
          path: |
            probe.json
            verify.json
            verify.html
