#include "driver/slab.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace execplace {
namespace {

// Ordinary stores read each line before they write it. memcpy avoids that only for more than a share of a
// server's cache, which one thread's part of a copy seldom is.
void copyPastCache(std::byte* to, const std::byte* from, size_t bytes) {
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

Slab::Slab(size_t bytes) : bytes_(bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error("OUT_OF_MEMORY", "mmap failed");
  madvise(memory, bytes, MADV_HUGEPAGE);
  // Spawning a child process would otherwise copy every pinned page.
  madvise(memory, bytes, MADV_DONTFORK);
  address_ = reinterpret_cast<uintptr_t>(memory);
}

Slab::Slab(size_t bytes, int device, bool managed) : bytes_(bytes), allocatedIn_(Context::primary(device)) {
  const Activation active(*allocatedIn_);
  cu::Address address = 0;
  if (managed) {
    driver().cuMemAllocManaged(&address, bytes, cu::kAttachGlobal);
  } else {
    driver().cuMemAlloc(&address, bytes);
  }
  address_ = address;
}

Slab::~Slab() {
  if (allocatedIn_) {
    releaseIn(*allocatedIn_, [this] { driver().cuMemFree.attempt(address_); });
  } else if (!isBorrowed()) {
    unpin();
    // The driver would refuse to pin whatever was mapped here next.
    if (!isStranded_) munmap(reinterpret_cast<void*>(address_), bytes_);
  }
}

void Slab::unpin() noexcept {
  if (!isPinned_.exchange(false)) return;
  releaseIn(*pinnedIn_, [this] {
    const cu::Result result = driver().cuMemHostUnregister.attempt(reinterpret_cast<void*>(address_));
    isStranded_ = result != cu::kSuccess && !isFault(result);
  });
}

void Slab::pin(int device) {
  if (isPinned_ || isBorrowed()) return;
  const std::lock_guard lock(pinning_);
  if (isPinned_) return;
  auto owner = Context::primary(device);
  const Activation active(*owner);
  driver().cuMemHostRegister(reinterpret_cast<void*>(address_), bytes_,
                             cu::kRegisterPortable | cu::kRegisterDeviceMap);
  pinnedIn_ = std::move(owner);
  isPinned_ = true;
}

MemoryDescription describeMemory(uintptr_t address) {
  unsigned type = 0;
  unsigned isManaged = 0;
  int device = 0;
  cu::Address start = 0;
  size_t size = 0;
  std::array attributes{cu::kPointerMemoryType, cu::kPointerIsManaged, cu::kPointerDeviceOrdinal,
                        cu::kPointerRangeStart, cu::kPointerRangeSize};
  std::array<void*, attributes.size()> values{&type, &isManaged, &device, &start, &size};
  // The singular cuPointerGetAttribute calls ordinary memory an error.
  if (address != 0)
    driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  if (type != cu::kMemoryTypeDevice && type != cu::kMemoryTypeHost) return {"non-cuda", 0, 0};
  const char* name = isManaged ? "managed" : type == cu::kMemoryTypeDevice ? "device" : "pinned";
  return {name, device, start + size - address};
}

void preferHugePages(std::byte* start, size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  void* first = start;
  if (std::align(kHugePageBytes, kHugePageBytes, first, bytes))
    madvise(first, bytes / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kBytesWorthAThread = size_t{2} << 20;
  static const size_t kMostThreads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  const size_t threads = std::min(bytes / kBytesWorthAThread, kMostThreads);
  if (threads < 2 || (to < from + bytes && from < to + bytes)) {
    std::memmove(to, from, bytes);
    return;
  }

  const size_t share = bytes / threads & ~size_t{63};
  std::vector<std::jthread> others;
  size_t done = 0;
  for (; others.size() + 1 < threads; done += share) {
    others.emplace_back([=] { copyPastCache(to + done, from + done, share); });
  }
  copyPastCache(to + done, from + done, bytes - done);
}

}  // namespace execplace
