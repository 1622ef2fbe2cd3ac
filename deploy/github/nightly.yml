# Hunts every night on four runners, and fails only for a fault that no earlier night had.
# Copy it to .github/workflows/. Outside a fork of lanehunt, set the repository variable
# LANEHUNT_REPOSITORY to lanehunt's owner/name.
name: Nightly hunt

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night starts from what the one before it saved.
concurrency: lanehunt-nightly

defaults:
  run:
    shell: bash

env:
  HUNT_TIME: 3h
  LANEHUNT_LLVM: "22"

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.LANEHUNT_REPOSITORY || github.repository }}
          persist-credentials: false
      - name: Build the archive
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup run 1.95 scripts/package --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: lanehunt
          path: dist
          retention-days: 3
          overwrite: true

  hunt:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        leg: [0, 1, 2, corpus]
    env:
      LEG: ${{ matrix.leg }}
      LEGS: ${{ strategy.job-total }}
    steps:
      # To hunt in a build of your own, replace this step and point LANEHUNT_LLVM at the build.
      - name: Install the latest build of LLVM's release branch
        run: |
          curl -fsSL https://apt.llvm.org/llvm-snapshot.gpg.key | sudo tee /etc/apt/keyrings/llvm.asc >/dev/null
          echo "deb [signed-by=/etc/apt/keyrings/llvm.asc] https://apt.llvm.org/noble/" \
            "llvm-toolchain-noble-$LANEHUNT_LLVM main" | sudo tee /etc/apt/sources.list.d/llvm.list
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends "llvm-$LANEHUNT_LLVM" "mlir-$LANEHUNT_LLVM-tools"
      - uses: actions/download-artifact@v5
        with:
          name: lanehunt
      - uses: actions/cache/restore@v4
        with:
          path: known
          key: lanehunt-known-${{ github.run_id }}
          restore-keys: lanehunt-known-
      - name: Hunt
        run: |
          tar -xf lanehunt-*.tar.gz --strip-components=1
          mkdir -p known
          # The corpus is the programs of earlier findings. Until there are some, its leg generates too.
          programs=()
          if [ "$LEG" != corpus ]; then
            programs=(--seed "$GITHUB_RUN_ID" --shard "$LEG/$((LEGS - 1))")
          elif [ -n "$(find known -name '*.ll' -print -quit)" ]; then
            programs=(--from known)
          fi
          # Under --fail-on-new it reduces each fault before it ends, and so can tell new from known.
          bin/lanehunt hunt --time "$HUNT_TIME" --out "shards/$LEG" "${programs[@]}" \
            --known known --with-shipped --fail-on-new || [ $? = 1 ]
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.leg }}
          path: shards
          retention-days: 3
          overwrite: true

  report:
    needs: [build, hunt]
    # One runner that is lost does not cost the others' findings.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: lanehunt
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - uses: actions/cache/restore@v4
        with:
          path: known
          key: lanehunt-known-${{ github.run_id }}
          restore-keys: lanehunt-known-
      - name: Merge and report
        run: |
          tar -xf lanehunt-*.tar.gz --strip-components=1
          bin/lanehunt merge tonight shards/*
          bin/lanehunt report tonight
          cat tonight/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: tonight
          path: tonight
          overwrite: true
      - name: Remember tonight's faults
        run: bin/lanehunt merge known tonight/findings
      - uses: actions/cache/save@v4
        with:
          path: known
          key: lanehunt-known-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Fail if a fault is new
        run: bin/lanehunt merge tonight shards/* --fail-on-new
