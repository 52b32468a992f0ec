#!/usr/bin/env bash
# A program written against any release's Go API still compiles, under both bindings.
set -euo pipefail

module=$(go list -m)
status=0
for release in ci/released/testdata/*/; do
	# apidiff ends with status 0 whatever it finds.
	broken=$(
		CGO_ENABLED=0 apidiff -m -incompatible "$release/api.zip" "$module" 2> >(grep -v '^Ignoring internal' >&2) &&
			GOFLAGS=-tags=cu ci/cu-env.sh apidiff -m -incompatible "$release/api-cu.zip" "$module" \
				2> >(grep -v '^Ignoring internal' >&2)
	)
	if [[ $broken ]]; then
		printf 'changes that break release %s:\n%s\n' "$(basename "$release")" "$broken"
		status=1
	fi
done
exit $status
