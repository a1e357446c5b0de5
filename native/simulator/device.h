// A simulated device, with the figures of an H100.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "simulator/results.h"

namespace execplace::simulator {

inline constexpr unsigned kSmCount = 132;
inline constexpr unsigned kMaxThreadsPerBlock = 1024;
inline constexpr std::array<unsigned, 3> kMaxBlock{1024, 1024, 64};
inline constexpr std::array<unsigned, 3> kMaxGrid{0x7fffffff, 65535, 65535};
inline constexpr unsigned kDefaultSharedBytes = 48 * 1024;
inline constexpr unsigned kOptInSharedBytes = 227 * 1024;
inline constexpr unsigned kMaxClusterBlocks = 8;

// How many blocks an H100's SM holds, of a kernel with few registers and no static shared memory.
constexpr size_t residentBlocks(size_t threads, size_t sharedBytes) {
  constexpr size_t kBlocks = 32;
  constexpr size_t kWarps = 64;
  constexpr size_t kReservedBytes = 1024;
  return std::min({kBlocks, kWarps / ((threads + 31) / 32),
                   (kOptInSharedBytes + kReservedBytes) / (sharedBytes + kReservedBytes)});
}
inline constexpr int kLeastPriority = 0;
inline constexpr int kGreatestPriority = -5;

struct Device {
  explicit Device(int ordinal) : ordinal(ordinal) {}

  void requireHealthy() const { require(fault == kSuccess, fault); }

  const int ordinal;
  cu::Context primary = nullptr;  // the handle outlives a reset
  int primaryRetains = 0;

  // The first failure sets `halt`, which stops the device. It becomes the `fault` that callers see only once
  // the running work has stopped, since they may then free the memory that this work uses.
  std::atomic<Result> halt = kSuccess;
  Result fault = kSuccess;
  int running = 0;
};

}  // namespace execplace::simulator
