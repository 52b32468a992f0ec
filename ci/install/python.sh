# shellcheck shell=bash
# Python, its linters, and the engines that the tests run. ci/check/gate.sh also needs an older Polars.
conda_install py python=3.12 ruff=0.16.9 mypy=1.20.0 \
	python-duckdb=1.5.1 pyarrow=25.0.0 polars=1.44.2 pandas=3.0.6 dask=2026.8.0 'pytorch=2.13.0=cpu_generic*'
conda_install py-older python=3.12 pyarrow-core=25.0.0 polars=1.43.2
export PATH=$TOOLS/py/bin:$PATH
