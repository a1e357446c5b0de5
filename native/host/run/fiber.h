// Fibers that take turns on one stack. A suspended fiber's frames are copied out, and later back to the same
// addresses. That is sound because no CUDA thread may touch another's locals, and cheap because the frames
// are small. A guarded stack for each of 1,024 threads on each core would exhaust the process's mappings.
#pragma once

#include <cstddef>
#include <vector>

namespace execplace::host {

using SavedFrames = std::vector<std::byte>;

class FiberStack {
 public:
  explicit FiberStack(std::byte* top) : top_(top) {}

  // Both come back when the fiber ends (true) or suspends (false). No exception may leave `body`.
  bool start(void (*body)(void*), void* argument);
  bool resume(const SavedFrames& frames);

  // Keeps the fiber that has just suspended. One that is not kept is abandoned, with no destructors run.
  void save(SavedFrames& frames) const;

  // Called by the running fiber.
  void suspend();

 private:
  std::byte* top_;
  void* outside_ = nullptr;    // the stack pointer of start() or resume()
  void* suspended_ = nullptr;  // the stack pointer of the fiber, if it has suspended
};

}  // namespace execplace::host
