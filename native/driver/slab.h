// One allocation from the system or the driver, which the scheduler carves into blocks.
#pragma once

#include <atomic>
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

  // Page-locks host memory for all devices, once. This takes a tenth of the time of cuMemHostAlloc, and a
  // lane can do it in place of the JavaScript thread.
  void pin(int device);
  // Waits for the whole device.
  void unpin() noexcept;

 private:
  bool isBorrowed() const { return bytes_ == 0; }

  uintptr_t address_ = 0;
  size_t bytes_;
  std::shared_ptr<void> owner_;
  std::shared_ptr<Context> allocatedIn_;
  std::shared_ptr<Context> pinnedIn_;
  std::atomic<bool> isPinned_{false};
  bool isStillRegistered_ = false;  // the driver refused to unpin it
  std::mutex pinning_;
};

}  // namespace execplace
