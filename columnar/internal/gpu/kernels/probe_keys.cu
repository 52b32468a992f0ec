// The probe for any keys, whose words it makes as it goes.
constexpr bool PLAIN_KEYS = false;
#include "probe.cuh"
