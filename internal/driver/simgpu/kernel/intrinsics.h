// The part of CUDA C++ that our kernels use, for the host's compiler. When a
// kernel needs another intrinsic, the build fails until it is added here.
#pragma once

#include <math.h>

#include <type_traits>

#include "runtime.h"

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static  // one block runs at a time

using simgpu::blockDim, simgpu::blockIdx, simgpu::gridDim, simgpu::threadIdx;

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) ulonglong2 {
  unsigned long long x, y;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }

// Barriers and warp functions.

inline void __syncthreads() { simgpu::block_vote(0); }
inline int __syncthreads_or(int predicate) { return simgpu::block_vote(predicate != 0); }
inline void __syncwarp(unsigned mask = ~0u) { simgpu::warp_vote(mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return simgpu::warp_vote(mask, unsigned(predicate != 0) << threadIdx.x % 32);
}

// Only integers survive the trip through a word.
template <typename T>
using Shuffled = std::enable_if_t<std::is_integral_v<T>, T>;

template <typename T>
Shuffled<T> __shfl_sync(unsigned mask, T value, int lane) { return simgpu::warp_exchange(mask, value, lane & 31); }
template <typename T>
Shuffled<T> __shfl_up_sync(unsigned mask, T value, unsigned by) { return simgpu::warp_shift_up(mask, value, by); }
template <typename T>
Shuffled<T> __shfl_down_sync(unsigned mask, T value, unsigned by) {
  return simgpu::warp_exchange(mask, value, threadIdx.x % 32 + by);
}

// Memory. A thread runs undisturbed from one barrier to the next, so plain updates are atomic.

template <typename T>
T __ldg(const T* address) { return *address; }
template <typename T>
T __ldcg(const T* address) { return *address; }
template <typename T>
T __ldcs(const T* address) { return *address; }
template <typename T, typename V>
void __stcs(T* address, V value) { *address = value; }

template <typename T, typename V>
T atomicExch(T* address, V value) {
  const T old = *address;
  *address = value;
  return old;
}
template <typename T, typename V>
T atomicAdd(T* address, V value) { return atomicExch(address, *address + value); }
template <typename T, typename U, typename V>
T atomicCAS(T* address, U old, V value) { return *address == T(old) ? atomicExch(address, value) : *address; }
template <typename T, typename V>
T atomicOr(T* address, V value) { return atomicExch(address, *address | value); }

// Integers.

template <typename A, typename B, typename T = std::common_type_t<A, B>>
T min(A a, B b) { return T(a) < T(b) ? a : b; }
template <typename A, typename B, typename T = std::common_type_t<A, B>>
T max(A a, B b) { return T(a) > T(b) ? a : b; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return (uint64_t(high) << 32 | low) >> (by & 31);
}
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }

// Floats.

inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

namespace simgpu {

inline float round_up(long double exact) {
  const float nearest = float(exact);
  return nearest < exact ? nextafterf(nearest, INFINITY) : nearest;
}

// half_to_float stands in for PTX's cvt.f32.f16.
inline float half_to_float(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float magnitude = ldexpf(1024 + fraction, exponent - 25);
  if (exponent == 0) magnitude = ldexpf(fraction, -24);
  if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

}  // namespace simgpu

inline float __ull2float_ru(unsigned long long x) { return simgpu::round_up(x); }
inline float __uint2float_rd(unsigned x) { return -simgpu::round_up(-double(x)); }
inline float __fdiv_ru(float a, float b) { return simgpu::round_up(double(a) / b); }
