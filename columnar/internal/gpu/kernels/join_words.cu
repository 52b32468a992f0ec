// The join for keys that their 64-bit words tell apart.
constexpr bool EXACT_WORDS = true;
#include "join_kernels.cuh"
