# shellcheck shell=bash
# The version is fixed, because it must read the export data in ci/released.
GOBIN=$TOOLS/apidiff retry go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
export PATH=$TOOLS/apidiff:$PATH
