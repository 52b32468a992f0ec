// The scatter for cards that give a block 96 KiB of shared memory and a little more.
constexpr int SCATTER_THREADS = 1024;
#include "scatter.cuh"
