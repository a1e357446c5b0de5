#include "threads/host_copy.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace execplace {
namespace {

// Copies with non-temporal stores, since ordinary stores read each cache line before they write it. memcpy
// avoids that only for sizes above a share of a server's cache, which one thread's part of a copy seldom
// reaches.
void copyNonTemporal(std::byte* to, const std::byte* from, size_t bytes) {
  size_t done = 0;
#ifdef __SSE2__
  done = std::min(bytes, -reinterpret_cast<uintptr_t>(to) % 64);
  std::memcpy(to, from, done);
  for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace

void preferHugePages(std::byte* start, size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  void* first = start;
  if (std::align(kHugePageBytes, kHugePageBytes, first, bytes))
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kMinBytesPerThread = size_t{2} << 20;
  static const size_t kMaxThreads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  const size_t threads = std::min(bytes / kMinBytesPerThread, kMaxThreads);
  if (threads < 2 || (to < from + bytes && from < to + bytes)) {
    std::memmove(to, from, bytes);
    return;
  }

  const size_t share = bytes / threads & ~size_t{63};
  std::vector<std::jthread> others;
  size_t done = 0;
  for (; others.size() + 1 < threads; done += share) {
    others.emplace_back([=] { copyNonTemporal(to + done, from + done, share); });
  }
  copyNonTemporal(to + done, from + done, bytes - done);
}

}  // namespace execplace
