#include "threads/host_copy.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>

#include "threads/copy_pool.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace execplace {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Copies with non-temporal stores, since ordinary stores read each cache line before they write it. memcpy
// avoids that only for sizes above a share of a server's cache, which a chunk never reaches.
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

// Small pages take longer to fault in than to fill.
void preferHugePages(std::byte* start, size_t bytes) {
  void* first = start;
  if (std::align(kHugePageBytes, kHugePageBytes, first, bytes))
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

// The chunks meet where the target's address is a multiple of their size.
void copyInChunks(std::byte* to, const std::byte* from, size_t bytes, size_t chunkBytes,
                  CopyPriority priority) {
  const size_t lead = reinterpret_cast<uintptr_t>(to) % chunkBytes;
  runOnCopyPool(priority, (lead + bytes + chunkBytes - 1) / chunkBytes, [=](size_t index) {
    const size_t start = std::max(index * chunkBytes, lead) - lead;
    const size_t end = std::min((index + 1) * chunkBytes - lead, bytes);
    copyNonTemporal(to + start, from + start, end - start);
  });
}

}  // namespace

void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kLargeBytes = size_t{4} << 20;
  // Small, so that a thread which joins late from a background copy still finds some.
  constexpr size_t kChunkBytes = size_t{512} << 10;
  if (bytes < kLargeBytes || (to < from + bytes && from < to + bytes)) {
    std::memmove(to, from, bytes);
  } else {
    copyInChunks(to, from, bytes, kChunkBytes, CopyPriority::kBlocking);
  }
}

// A chunk is a huge page, since two threads that fault on the same one would each clear a page.
void copyHostMemoryInBackground(std::byte* to, const std::byte* from, size_t bytes) {
  preferHugePages(to, bytes);
  copyInChunks(to, from, bytes, kHugePageBytes, CopyPriority::kBackground);
}

}  // namespace execplace
