# shellcheck shell=bash
# Two versions of UCX. Tests find Debian's; ci/check/ucx.sh repeats them with conda-forge's.
apt_install libucx0 libucx-dev
conda_install ucx ucx=1.22
