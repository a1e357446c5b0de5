#pragma once

#include <functional>
#include <memory>

#include "driver/slab.h"
#include "threads/release_queue.h"

namespace execplace::python {

// Python's reference to a block of memory. Every tensor over the block shares the claim, whichever framework
// made the tensor. `onEnd` tells the scheduler that Python has let go of the block.
class Claim {
 public:
  Claim(std::shared_ptr<Slab> slab, std::function<void()> onEnd)
      : slab_(std::move(slab)), onEnd_(std::move(onEnd)) {}

  ~Claim() {
    // Freeing the slab waits for the device, and this thread may hold the GIL, so the last reference is
    // dropped on another thread.
    slab_.use_count() == 1 ? dropLater(std::move(slab_)) : slab_.reset();
    onEnd_();
  }

  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

 private:
  std::shared_ptr<Slab> slab_;
  std::function<void()> onEnd_;
};

}  // namespace execplace::python
