// The kernel with which doctor tries a GPU.

extern "C" __global__ void squares(unsigned long long* out, unsigned long long first) {
  const unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = (first + i) * (first + i);
}
