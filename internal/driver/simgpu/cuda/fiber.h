// Fibers: stacks that take turns on one thread of the host.
//
// swapcontext makes a system call for the signal mask, and a launch switches
// millions of times. So it only sets up each stack, once. After that, switches
// use GCC's own setjmp and longjmp, which save and load three registers.
#pragma once

#include <ucontext.h>

#include <cstddef>

namespace simgpu {

// A Continuation is a place where a stack was left.
struct Continuation {
  void* registers[5];
};

[[noreturn]] __attribute__((noinline)) inline void resume(Continuation& next) { __builtin_longjmp(next.registers, 1); }

// suspend notes the caller's place in here, and returns when that is resumed.
__attribute__((noinline)) inline void suspend(Continuation& here, Continuation& next) {
  if (__builtin_setjmp(here.registers) == 0) resume(next);
}

// new_fiber returns a place from which body runs on the given stack. Body must not
// return. The place can be resumed again and again, wherever the last run stopped.
inline Continuation new_fiber(char* stack, size_t size, void (*body)()) {
  static Continuation start;
  static ucontext_t creator;
  static void (*next_body)();
  next_body = body;

  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {stack, 0, size};
  fiber.uc_link = nullptr;
  // This frame is never left, so the place in it stays valid.
  const auto bottom = [] {
    void (*volatile own_body)() = next_body;
    if (__builtin_setjmp(start.registers) == 0) setcontext(&creator);
    own_body();
  };
  makecontext(&fiber, bottom, 0);
  swapcontext(&creator, &fiber);
  return start;
}

}  // namespace simgpu
