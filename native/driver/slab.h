// One allocation from the system or the driver, which the scheduler carves into blocks.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "driver/context.h"

namespace execplace {

class Slab {
 public:
  // Host memory. It needs no driver until it is pinned.
  explicit Slab(size_t bytes);
  Slab(size_t bytes, int device, bool managed);
  // Another library's memory, which is never pinned, unpinned or freed here. The slab keeps `owner` alive,
  // if there is one.
  Slab(uintptr_t address, std::shared_ptr<void> owner)
      : address_(address), bytes_(0), owner_(std::move(owner)) {}

  // Unless the slab is host memory that was never pinned, this waits for the whole device.
  ~Slab();
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;

  uintptr_t address() const { return address_; }

  // Page-locks for all devices whatever part of host memory is not locked yet. This takes a tenth of the time
  // of cuMemHostAlloc, and a lane can do it in place of the JavaScript thread. Call it before each use by a
  // GPU, since another library may have pinned or unpinned a part.
  void pin(int device);
  // Waits for the whole device.
  void unpin() noexcept;

 private:
  bool isBorrowed() const { return bytes_ == 0; }
  size_t registerFrom(uintptr_t start, int device);
  bool isStillRegistered() const noexcept;

  uintptr_t address_ = 0;
  size_t bytes_;
  std::shared_ptr<void> owner_;
  std::shared_ptr<Context> allocatedIn_;
  std::shared_ptr<Context> pinnedIn_;
  std::map<uintptr_t, size_t>
      registered_;  // the sizes of the ranges that this object has registered, by start
  size_t unregisteredBytes_ = 0;
  bool hasFailedToUnpin_ = false;
  std::mutex pinning_;
};

}  // namespace execplace
