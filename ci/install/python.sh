# shellcheck shell=bash
# Python, its linters, and the libraries that tests and ci/peers compare with.
conda_install py python=3.12 ruff=0.16.9 mypy=1.20.0 \
	python-duckdb=1.5.1 pyarrow=25.0.0 polars=1.44.2 pandas=3.0.6 dask=2026.8.0
export PATH=$TOOLS/py/bin:$PATH
