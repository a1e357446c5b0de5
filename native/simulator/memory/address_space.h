// The memory that the driver knows: device, managed and pinned. All of it lies in this process.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "simulator/device.h"

namespace execplace::simulator {

enum class MemoryKind { kDevice, kManaged, kHostAllocated, kHostRegistered };

// Work holds the regions that it uses, so that a use after free is a report and never a crash.
class Region {
 public:
  struct Owner {
    Device* device;
    cu::Context context;  // never a green one
  };

  // Maps fresh memory.
  Region(MemoryKind kind, size_t bytes, Owner owner);
  // Stands for memory that exists already: the caller's, or a variable within `image`.
  Region(MemoryKind kind, uintptr_t address, size_t bytes, Owner owner,
         std::shared_ptr<const void> image = {});
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  bool holds(uintptr_t address, size_t length) const {
    return address - begin < bytes && length <= bytes - (address - begin);
  }
  bool isPinned() const { return kind == MemoryKind::kHostAllocated || kind == MemoryKind::kHostRegistered; }
  bool ownsPages() const { return kind != MemoryKind::kHostRegistered && !image_; }
  bool isFreed() const { return freed_; }

  // Call before an access. Device memory is filled with garbage on first use, so a huge allocation is cheap.
  void prepare(uintptr_t address, size_t length) {
    if (hasGarbage_.empty()) return;
    for (size_t i = (address - begin) / kChunkBytes; i * kChunkBytes < address - begin + length; ++i) {
      if (!hasGarbage_[i].load(std::memory_order_acquire)) fillWithGarbage(i);
    }
  }

  const MemoryKind kind;
  const Owner owner;
  const size_t bytes;
  const size_t extent;  // `bytes` plus the guard that keeps an overrun out of the next region
  const uintptr_t begin;

 private:
  friend class AddressSpace;
  static constexpr size_t kChunkBytes = size_t{64} << 10;

  void fillWithGarbage(size_t chunk);

  std::shared_ptr<const void> image_;
  std::atomic<bool> freed_ = false;
  std::mutex garbageMutex_;
  std::vector<std::atomic<bool>> hasGarbage_;
};

// Safe on any thread, since running kernels look addresses up.
class AddressSpace {
 public:
  explicit AddressSpace(size_t bytesPerDevice) : bytesPerDevice_(bytesPerDevice) {}

  uintptr_t allocate(MemoryKind kind, size_t bytes, Region::Owner owner);
  void pin(uintptr_t address, size_t bytes, Region::Owner owner);
  std::shared_ptr<Region> addVariable(std::span<std::byte> memory, Region::Owner owner,
                                      std::shared_ptr<const void> image);
  void release(const std::shared_ptr<Region>& region);

  // The region whose extent holds the address, even one freed lately; null for pageable memory.
  std::shared_ptr<Region> find(uintptr_t address) const;
  // Whether no part of the range lies in a region.
  bool isPageable(uintptr_t address, size_t bytes) const;
  std::vector<std::shared_ptr<Region>> live() const;

  size_t bytesPerDevice() const { return bytesPerDevice_; }
  size_t bytesInUse(const Device& device) const;

 private:
  // The last region that overlaps the range, or null. The caller holds the mutex.
  const Region* lastWithin(uintptr_t address, size_t bytes) const;

  const size_t bytesPerDevice_;
  mutable std::mutex mutex_;
  std::map<uintptr_t, std::shared_ptr<Region>> regions_;  // by address; disjoint
  std::map<const Device*, size_t> bytesInUse_;
  std::deque<uintptr_t> quarantine_;  // freed regions that keep their addresses, oldest first
  size_t quarantinedBytes_ = 0;
};

}  // namespace execplace::simulator
