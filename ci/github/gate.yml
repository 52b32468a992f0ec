# Gates a pull request on what it does to the speed of your stack. Copy this file
# to .github/workflows/. Your repository holds two more:
#
#   bench/suite.toml       the cases
#   bench/environment.yml  a conda environment with the libraries under test, such as UCX
#
# If you build those libraries yourself, change the step that installs them.
name: Shuffle gate

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write # for the comment; a fork's token does not get it

concurrency:
  group: shuffle-gate-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  SHUFFLEBENCH_VERSION: latest # name a tag, so that only your own changes are measured

jobs:
  gate:
    runs-on: ubuntu-latest # for GPU cases, name a runner that has a GPU
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and its first parent as the base
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install shufflebench
        run: go install "github.com/shufflebench/shufflebench/cmd/...@$SHUFFLEBENCH_VERSION"

      - name: Install the libraries of both sides
        run: |
          # The pull request that adds the file is its own base.
          git show HEAD^1:bench/environment.yml >"$RUNNER_TEMP/base.yml" || cp bench/environment.yml "$RUNNER_TEMP/base.yml"
          micromamba create --yes --prefix "$RUNNER_TEMP/base" --file "$RUNNER_TEMP/base.yml"
          micromamba create --yes --prefix "$RUNNER_TEMP/new" --file bench/environment.yml

      # Only a pass leaves the job green. "No verdict" fails it too.
      - name: Measure
        run: |
          shufflebench gate bench/suite.toml --max-time 30m --out gate-results --format compact \
            --base-label "base branch" --base-env "LD_LIBRARY_PATH=$RUNNER_TEMP/base/lib" \
            --label "pull request" --env "LD_LIBRARY_PATH=$RUNNER_TEMP/new/lib" |
            tee "$RUNNER_TEMP/verdict.md" "$GITHUB_STEP_SUMMARY"

      - name: Write or update the comment
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- shufflebench gate -->
        run: |
          cd "$RUNNER_TEMP"
          # An earlier commit's verdict must not stand for this one.
          [[ -s verdict.md ]] || echo "### The gate did not run; see the job's log" >verdict.md
          printf '%s\n' "$MARK" | cat - verdict.md >comment.md
          issues=repos/$GITHUB_REPOSITORY/issues
          ours=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
          if [[ $ours ]]; then
            gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate-results
          path: gate-results
