#pragma once

#include <functional>
#include <memory>

#include "driver/slab.h"
#include "threads/release_queue.h"

namespace execplace::python {

// Python's hold on a block of memory. Every tensor over the block shares it, whichever framework made the
// tensor.
class Claim {
 public:
  Claim(std::shared_ptr<Slab> slab, std::function<void()> onEnd)
      : slab_(std::move(slab)), onEnd_(std::move(onEnd)) {}

  ~Claim() {
    // Freeing waits for the device, and this thread may hold the GIL.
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
