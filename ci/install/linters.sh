# shellcheck shell=bash
conda_install tools golangci-lint=2.12.2 actionlint=1.7.12 shellcheck=0.11.0
export PATH=$TOOLS/tools/bin:$PATH
