// The join for keys whose words are hashes, so that the columns are compared.
constexpr bool EXACT_WORDS = false;
#include "join_kernels.cuh"
