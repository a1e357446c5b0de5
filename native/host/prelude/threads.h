// The built-in variables that identify the running CUDA thread. A CPU thread runs one block at a time, so
// thread-local means block-local.
#pragma once

#include "abi.h"
#include "language.h"
#include "vectors.h"

// These are static, and we never take their addresses, so the optimizer knows that no store aliases them.
static __thread uint3 threadIdx;
static __thread uint3 blockIdx;
static __thread dim3 blockDim;
static __thread dim3 gridDim;
constexpr int warpSize = execplace::image::kWarpSize;

namespace execplace::image {

static __thread const Block* currentBlock;
// Once a thread waits, another fiber runs the rest of the block. So the loop that started this thread must
// end when the thread does.
static __thread bool hasWaited;

inline unsigned threadRank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
inline unsigned lane() { return threadRank() % kWarpSize; }
inline unsigned smId() { return currentBlock->smId; }
inline Word globalTimer() { return currentBlock->services.nanoseconds(); }

inline WaitResult wait(Wait kind, unsigned mask, Word value) {
  const uint3 self = threadIdx;
  const Services& services = currentBlock->services;
  const WaitResult result = services.wait(services.runner, threadRank(), kind, mask, value);
  threadIdx = self;
  hasWaited = true;
  return result;
}

// Initializes the reference that stands for an `extern __shared__` array.
struct DynamicShared {
  template <class Array>
  operator Array&() const {
    return *static_cast<Array*>(currentBlock->dynamicShared);
  }
};

}  // namespace execplace::image

// The clock runs at 1 GHz.
inline long long clock64() { return static_cast<long long>(execplace::image::globalTimer()); }
inline clock_t clock() { return clock64(); }

inline void __nanosleep(unsigned nanoseconds) {
  execplace::image::wait(execplace::image::Wait::kSleep, 0, nanoseconds);
}
