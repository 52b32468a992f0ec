# Copy this file to .github/workflows/ to gate pull requests on speed and memory.
# Both builds alternate on one runner, so a slow runner slows both alike.
name: Regression gate

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    # For ci/suites/gpu.toml, name a runner that has a GPU.
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      GATE_OUT: gate-results
      GATE_FLOOR: 5%
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and its first parent as the base
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Compare with the base branch
        run: |
          status=0
          ci/gate.sh HEAD^1 ci/suites/cpu.toml || status=$?
          if [ -f "$GATE_OUT/verdict.md" ]; then
            cat "$GATE_OUT/verdict.md" >>"$GITHUB_STEP_SUMMARY"
          fi
          # Shared runners are often too noisy for a verdict. On a quiet one,
          # delete this block so that no verdict fails the job.
          if [ "$status" -eq 5 ]; then
            echo "::warning::The gate gave no verdict; see the job summary."
            status=0
          fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate-results
          path: ${{ env.GATE_OUT }}
