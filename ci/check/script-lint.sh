#!/usr/bin/env bash
# Lints every shell and Python script.
set -uo pipefail
status=0

git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources || status=1
mapfile -t python < <(git ls-files '*.py')
ruff check --no-cache "${python[@]}" || status=1
ruff format --no-cache --diff "${python[@]}" || status=1
mypy --cache-dir=/dev/null "${python[@]}" || status=1
exit $status
