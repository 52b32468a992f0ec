// Kernels for the tests of the bindings.

// Parameters of every width, to show that each lands in its place.
extern "C" __global__ void affine(unsigned long long* out, unsigned n, unsigned long long scale,
                                  unsigned char offset) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i * scale + offset;
}

// Writes n words to dynamic shared memory and reads them back in reverse.
extern "C" __global__ void reverse(unsigned* out, unsigned n) {
  extern __shared__ unsigned words[];
  for (unsigned i = threadIdx.x; i < n; i += blockDim.x) words[i] = i;
  __syncthreads();
  for (unsigned i = threadIdx.x; i < n; i += blockDim.x) out[i] = words[n - 1 - i];
}

extern "C" __global__ void nothing() {}
