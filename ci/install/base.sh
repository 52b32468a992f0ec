# shellcheck shell=bash
# Go's modules, and what the race detector, the simulated GPUs and the scripts under ci/ call.
command -v go >/dev/null || export PATH=/usr/local/go/bin:$PATH
apt_install gcc g++ git xz-utils util-linux
retry go mod download
