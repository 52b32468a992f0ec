# Measures your stack every night, and holds it against the nights before. Copy this
# file to .github/workflows/. It needs bench/suite.toml and bench/environment.yml, as
# gate.yml does, and keeps the results on a branch of their own:
#
#   baseline/  the nights that tonight is held against
#   other/     nights that regressed or failed, and those from before an accepted change
#   report/    the trend over all of them
#
# A regression stays red until it is mended, or until you start the workflow by hand
# with "accept".
name: Shuffle nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this run the new baseline
        type: boolean
        default: false

permissions:
  contents: write # for the branch of results

concurrency:
  group: shuffle-nightly

defaults:
  run:
    shell: bash

env:
  SHUFFLEBENCH_VERSION: latest # name a tag, so that only your own changes are measured
  BRANCH: shufflebench-history

jobs:
  nightly:
    # Nights can be compared only on the same, quiet hardware.
    runs-on: self-hosted
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install shufflebench
        run: go install "github.com/shufflebench/shufflebench/cmd/...@$SHUFFLEBENCH_VERSION"

      - name: Install the libraries
        run: micromamba create --yes --prefix "$RUNNER_TEMP/stack" --file bench/environment.yml

      - name: Fetch the history
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          exists=$(git ls-remote origin "refs/heads/$BRANCH")
          if [[ $exists ]]; then
            git fetch --depth 1 origin "refs/heads/$BRANCH"
            commit=FETCH_HEAD
          else
            commit=$(git commit-tree -m "Start the history" "$(git mktree </dev/null)")
          fi
          git worktree prune
          git worktree add --detach "$RUNNER_TEMP/history" "$commit"

      - name: Measure, judge and store
        env:
          ACCEPT: ${{ inputs.accept }}
        run: |
          night=$(date --utc +%FT%H%M%S).json
          status=0
          LD_LIBRARY_PATH=$RUNNER_TEMP/stack/lib shufflebench run bench/suite.toml --json "$RUNNER_TEMP/$night" || status=$?
          [[ -f $RUNNER_TEMP/$night ]] || exit "$status"

          cd "$RUNNER_TEMP/history"
          mkdir -p baseline other
          shopt -s nullglob
          earlier=(baseline/*.json)
          if [[ $ACCEPT != true ]] && ((${#earlier[@]} > 0)); then
            status=0
            shufflebench compare baseline "../$night" --last 7 --allow-new --format compact >>"$GITHUB_STEP_SUMMARY" || status=$?
          elif ((status == 0 && ${#earlier[@]} > 0)); then
            mv "${earlier[@]}" other/
          fi
          # A night with no verdict fails the job, but counts towards the next one's baseline.
          if ((status == 0 || status == 5)); then
            shufflebench accept "../$night" "baseline/$night"
          else
            cp "../$night" other/
          fi

          shufflebench report . --format compact >>"$GITHUB_STEP_SUMMARY"
          shufflebench report . --out report
          git add --all
          git commit --quiet --message "Add the results of ${night%.json}"
          git push origin "HEAD:refs/heads/$BRANCH"
          exit "$status"
