// The scatter for cards that give a block 64 KiB of shared memory.
constexpr int SCATTER_THREADS = 512;
#include "scatter.cuh"
