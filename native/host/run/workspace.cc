#include "host/run/workspace.h"

#include <sys/mman.h>

#include <new>

namespace execplace::host {

Workspace& Workspace::ofThisThread() {
  thread_local Workspace workspace;
  return workspace;
}

Workspace::Workspace() {
  void* mapping = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  base_ = static_cast<std::byte*>(mapping);
  // Clearing a huge page would cost a short launch more than its work.
  madvise(mapping, kBytes, MADV_NOHUGEPAGE);
  if (mprotect(base_ + kGuardBytes, kStackBytes, PROT_READ | PROT_WRITE) != 0 ||
      mprotect(dynamicShared(), kMaxSharedBytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(base_, kBytes);
    throw std::bad_alloc();
  }
}

Workspace::~Workspace() { munmap(base_, kBytes); }

}  // namespace execplace::host
