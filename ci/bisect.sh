#!/usr/bin/env bash
# A test for git bisect run: is this commit slower than the good one? It takes
# the arguments of gate.sh, and skips a commit that gives no verdict.
#
#   cp -r ci /tmp/ci    # bisecting changes the checkout's own copy
#   git bisect start BAD GOOD
#   git bisect run /tmp/ci/bisect.sh GOOD /tmp/ci/suites/cpu.toml --only 'workers=2'
#
# GOOD is a hash or a tag: HEAD~20 would move with every step.
set -u

if [[ ${1:-} == HEAD* || ${1:-} == @* ]]; then
	echo "$0: $1 moves as the bisection does; name the good commit by hash or tag" >&2
	exit 255
fi

"$(dirname "$0")/gate.sh" "$@"
case $? in
	0) exit 0 ;;
	1) exit 1 ;;
	3 | 4 | 5) exit 125 ;; # wrong result, no build or no verdict: skip
	*) exit 255 ;;         # bad arguments or interrupted: stop
esac
