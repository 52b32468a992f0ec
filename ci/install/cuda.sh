# shellcheck shell=bash
# The CUDA compiler, headers and stub library. They need no GPU.
conda_install cuda cuda-version=12.4 cuda-nvcc-tools=12.4.131 cuda-nvvm-impl=12.4.131 \
	cuda-nvcc-dev_linux-64 cuda-cudart-dev_linux-64 cuda-driver-dev_linux-64
export CUDA_HOME=$TOOLS/cuda
export PATH=$CUDA_HOME/bin:$PATH
