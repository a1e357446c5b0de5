#include "simulator/memory/address_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace execplace::simulator {
namespace {

// New memory is filled with this byte, so that reading it uninitialized shows.
constexpr int kGarbage = 0xcd;
constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr size_t kMaxRegionBytes = size_t{1} << 40;

// The simulator does not see the host's accesses to managed and pinned memory, so it cannot fill them with
// garbage on first use. It fills up to this much at allocation.
constexpr size_t kEagerGarbageBytes = size_t{16} << 20;

// Freed regions keep their addresses for a while, so that a use after free is detected. They cost only
// address space.
constexpr size_t kQuarantineRegions = 4096;
constexpr size_t kQuarantineBytes = size_t{256} << 30;

uintptr_t mapPages(size_t bytes) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(pages != MAP_FAILED, kOutOfMemory);
  return reinterpret_cast<uintptr_t>(pages);
}

}  // namespace

Region::Region(MemoryKind kind, size_t bytes, Owner owner)
    : kind(kind),
      owner(owner),
      bytes(bytes),
      extent(bytes + kGuardBytes),
      begin(mapPages(extent)),
      hasGarbage_(kind == MemoryKind::kDevice ? bytes / kChunkBytes + 1 : 0) {
  if (kind != MemoryKind::kDevice) {
    std::memset(reinterpret_cast<void*>(begin), kGarbage, std::min(bytes, kEagerGarbageBytes));
  }
}

Region::Region(MemoryKind kind, uintptr_t address, size_t bytes, Owner owner,
               std::shared_ptr<const void> image)
    : kind(kind), owner(owner), bytes(bytes), extent(bytes), begin(address), image_(std::move(image)) {}

Region::~Region() {
  if (ownsPages()) munmap(reinterpret_cast<void*>(begin), extent);
}

void Region::fillWithGarbage(size_t chunk) {
  const std::lock_guard lock(garbageMutex_);
  if (hasGarbage_[chunk]) return;
  const size_t offset = chunk * kChunkBytes;
  std::memset(reinterpret_cast<void*>(begin + offset), kGarbage, std::min(kChunkBytes, bytes - offset));
  hasGarbage_[chunk] = true;
}

uintptr_t AddressSpace::allocate(MemoryKind kind, size_t bytes, Region::Owner owner) {
  require(bytes > 0);
  require(bytes <= kMaxRegionBytes, kOutOfMemory);
  const std::lock_guard lock(mutex_);
  // Managed memory may oversubscribe a device.
  const size_t charge = kind == MemoryKind::kDevice ? bytes : 0;
  size_t& inUse = bytesInUse_[owner.device];
  require(charge <= bytesPerDevice_ - inUse, kOutOfMemory);
  const auto region = std::make_shared<Region>(kind, bytes, owner);
  regions_[region->begin] = region;
  inUse += charge;
  return region->begin;
}

void AddressSpace::pin(uintptr_t address, size_t bytes, Region::Owner owner) {
  require(address != 0 && bytes > 0 && bytes <= UINTPTR_MAX - address);
  const std::lock_guard lock(mutex_);
  if (const Region* other = lastWithin(address, bytes))
    throw DriverError{other->isPinned() ? kAlreadyRegistered : kInvalidValue};
  regions_[address] = std::make_shared<Region>(MemoryKind::kHostRegistered, address, bytes, owner);
}

std::shared_ptr<Region> AddressSpace::addVariable(std::span<std::byte> memory, Region::Owner owner,
                                                  std::shared_ptr<const void> image) {
  const auto address = reinterpret_cast<uintptr_t>(memory.data());
  const std::lock_guard lock(mutex_);
  return regions_[address] =
             std::make_shared<Region>(MemoryKind::kDevice, address, memory.size(), owner, std::move(image));
}

void AddressSpace::release(const std::shared_ptr<Region>& region) {
  const std::lock_guard lock(mutex_);
  region->freed_ = true;
  if (!region->ownsPages()) {
    // It is pageable memory again, which its owner may use as it likes.
    regions_.erase(region->begin);
    return;
  }
  if (region->kind == MemoryKind::kDevice) bytesInUse_[region->owner.device] -= region->bytes;
  madvise(reinterpret_cast<void*>(region->begin), region->extent, MADV_DONTNEED);
  quarantine_.push_back(region->begin);
  quarantinedBytes_ += region->extent;
  while (quarantine_.size() > kQuarantineRegions || quarantinedBytes_ > kQuarantineBytes) {
    quarantinedBytes_ -= regions_.extract(quarantine_.front()).mapped()->extent;
    quarantine_.pop_front();
  }
}

std::shared_ptr<Region> AddressSpace::find(uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  const std::shared_ptr<Region>& region = std::prev(after)->second;
  return address - region->begin < region->extent ? region : nullptr;
}

bool AddressSpace::isPageable(uintptr_t address, size_t bytes) const {
  const std::lock_guard lock(mutex_);
  return lastWithin(address, bytes) == nullptr;
}

const Region* AddressSpace::lastWithin(uintptr_t address, size_t bytes) const {
  const auto after = regions_.lower_bound(address + bytes);
  if (after == regions_.begin()) return nullptr;
  const Region& nearest = *std::prev(after)->second;
  return nearest.begin + nearest.extent > address ? &nearest : nullptr;
}

std::vector<std::shared_ptr<Region>> AddressSpace::live() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Region>> found;
  for (const auto& [address, region] : regions_) {
    if (!region->isFreed()) found.push_back(region);
  }
  return found;
}

size_t AddressSpace::bytesInUse(const Device& device) const {
  const std::lock_guard lock(mutex_);
  const auto entry = bytesInUse_.find(&device);
  return entry == bytesInUse_.end() ? 0 : entry->second;
}

}  // namespace execplace::simulator
