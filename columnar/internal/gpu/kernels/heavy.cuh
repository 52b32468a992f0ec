// Work that is too much for the block that finds it. That block lists it as so many units,
// and a second kernel shares the units among all its blocks.
//
// A Job has a member first_unit. One counter holds the listed jobs above UNIT_BITS, and
// their units below.
#pragma once
#include "common.cuh"

constexpr u32 UNIT_BITS = 42;
constexpr u64 UNIT_MASK = (1ull << UNIT_BITS) - 1;

// add_heavy is for one thread. One addition takes both a place in the list and a range of
// units, so the list is sorted by first_unit.
template <typename Job>
INLINE void add_heavy(Job* jobs, u64* counter, Job job, u64 units) {
  const u64 before = atomicAdd(counter, (1ull << UNIT_BITS) + units);
  job.first_unit = before & UNIT_MASK;
  jobs[before >> UNIT_BITS] = job;
}

// share_heavy calls work(job, number of the unit within it) for this block's units.
template <typename Job, typename Work>
INLINE void share_heavy(const Job* jobs, u64 counter, Work work) {
  for (u64 unit = blockIdx.x; unit < (counter & UNIT_MASK); unit += gridDim.x) {
    const u32 job = last_at_most(u32(counter >> UNIT_BITS), unit, [&](u32 i) { return jobs[i].first_unit; });
    work(jobs[job], unit - jobs[job].first_unit);
  }
}
