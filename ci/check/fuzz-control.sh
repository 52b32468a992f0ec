#!/usr/bin/env bash
# A short search by each fuzz target of the control protocol and the server file.
set -euo pipefail

for package in ./internal/control ./internal/launch; do
	for target in $(go test -list '^Fuzz' $package | grep '^Fuzz'); do
		go test -run '^$' -fuzz "^$target\$" -fuzztime 20000x $package
	done
done
