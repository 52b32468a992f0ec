// The probe for a 64-bit integer key, which is its own word.
constexpr bool PLAIN_KEYS = true;
#include "probe.cuh"
