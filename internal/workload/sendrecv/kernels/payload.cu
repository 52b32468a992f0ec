// Writes and checks send/recv payloads: word i is first + i * step.

using u64 = unsigned long long;

__device__ static u64 thread_index() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ static u64 thread_count() { return u64(gridDim.x) * blockDim.x; }

extern "C" __global__ void payload_fill(u64 *words, u64 count, u64 first, u64 step) {
  for (u64 i = thread_index(); i < count; i += thread_count()) words[i] = first + i * step;
}

// Sets *wrong if any of the bytes differs. The last word may be cut short.
extern "C" __global__ void payload_check(const u64 *words, u64 bytes, u64 first, u64 step, u64 *wrong) {
  const u64 count = bytes / 8;
  u64 difference = 0;
  for (u64 i = thread_index(); i < count; i += thread_count()) difference |= words[i] ^ (first + i * step);
  if (thread_index() < bytes % 8) {
    const unsigned char got = reinterpret_cast<const unsigned char *>(words + count)[thread_index()];
    difference |= got ^ (((first + count * step) >> (8 * thread_index())) & 0xff);
  }
  if (difference != 0) atomicOr(wrong, 1ULL);
}
