#include "driver/slab.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "driver/pinned_ranges.h"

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
    // A registration outlives munmap, and a GPU would then use the old pages for whatever is mapped at their
    // address next. So such a slab gives up its pages, but keeps its addresses.
    if (isStillRegistered()) {
      madvise(reinterpret_cast<void*>(address_), bytes_, MADV_DONTNEED);
    } else {
      munmap(reinterpret_cast<void*>(address_), bytes_);
    }
  }
}

bool Slab::isStillRegistered() const noexcept {
  if (hasFailedToUnpin_) return true;
  // If our own ranges covered the slab, no other library can have had one in it.
  if (unregisteredBytes_ == bytes_ || !isDriverOpen()) return false;
  try {
    return pinnedBytesAt(address_) > 0 || bytesBeforeEdge(address_, bytes_) < bytes_;
  } catch (const std::exception&) {
    return true;
  }
}

void Slab::unpin() noexcept {
  const std::lock_guard lock(pinning_);
  if (registered_.empty()) return;
  releaseIn(*pinnedIn_, [this] {
    for (const auto& [start, bytes] : registered_) {
      const cu::Result result = driver().cuMemHostUnregister.attempt(reinterpret_cast<void*>(start));
      if (result == cu::kSuccess || isFault(result)) {
        unregisteredBytes_ += bytes;
      } else if (result != cu::kNotRegistered) {
        hasFailedToUnpin_ = true;
      }
    }
  });
  registered_.clear();
}

void Slab::pin(int device) {
  if (isBorrowed()) return;
  const std::lock_guard lock(pinning_);
  for (size_t done = 0; done < bytes_;) {
    const size_t pinned = pinnedBytesAt(address_ + done);
    done += pinned > 0 ? std::min(pinned, bytes_ - done) : registerFrom(address_ + done, device);
  }
}

// Registers up to the next pinned range, or else to the end of the slab. Returns how many bytes that is.
size_t Slab::registerFrom(uintptr_t start, int device) {
  if (!pinnedIn_) pinnedIn_ = Context::primary(device);
  const Activation active(*pinnedIn_);
  const auto& call = driver().cuMemHostRegister;
  for (size_t bytes = address_ + bytes_ - start; bytes > 0;) {
    const cu::Result result =
        call.attempt(reinterpret_cast<void*>(start), bytes, cu::kRegisterPortable | cu::kRegisterDeviceMap);
    if (result == cu::kSuccess) return registered_[start] = bytes;
    if (result != cu::kAlreadyRegistered) throw driverError(call.name, result);
    const size_t edge = bytesBeforeEdge(start, bytes);
    bytes = edge < bytes ? edge : bytesBeforeCut(start, bytes);
  }
  // The driver refuses even one byte, so another range has locked this page.
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return page - start % page;
}

}  // namespace execplace
