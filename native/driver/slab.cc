#include "driver/slab.h"

#include <sys/mman.h>

namespace execplace {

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
  const CaptureExemption exemption;
  cu::Address address = 0;
  if (managed) {
    // Without concurrent managed access, the host crashes if it touches any managed memory while any kernel
    // runs.
    if (!deviceAttribute(cu::kConcurrentManagedAccess, device)) {
      throw Error("UNSUPPORTED",
                  "Device " + std::to_string(device) +
                      " cannot share managed memory with the host while kernels run. Use another data place");
    }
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
    // Memory that is still registered is leaked, since the driver would refuse to pin whatever was mapped at
    // its address next.
    if (!isStillRegistered_) munmap(reinterpret_cast<void*>(address_), bytes_);
  }
}

void Slab::unpin() noexcept {
  if (!isPinned_.exchange(false)) return;
  releaseIn(*pinnedIn_, [this] {
    const cu::Result result = driver().cuMemHostUnregister.attempt(reinterpret_cast<void*>(address_));
    isStillRegistered_ = result != cu::kSuccess && !isFault(result);
  });
}

void Slab::pin(int device) {
  if (isPinned_ || isBorrowed()) return;
  const std::lock_guard lock(pinning_);
  if (isPinned_) return;
  auto context = Context::primary(device);
  const Activation active(*context);
  driver().cuMemHostRegister(reinterpret_cast<void*>(address_), bytes_,
                             cu::kRegisterPortable | cu::kRegisterDeviceMap);
  pinnedIn_ = std::move(context);
  isPinned_ = true;
}

}  // namespace execplace
