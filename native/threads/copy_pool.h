// The threads that share the large host copies of a process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace execplace {

enum class CopyPriority : uint8_t {
  kBackground,
  // An event loop stands still until the copy is over.
  kBlocking,
};

// Calls `copyChunk` with each index below `chunks`, on this thread and on the pool's, and returns once all
// are done. `copyChunk` must not throw.
//
// The pool serves blocking copies first, and otherwise the oldest. If copies shared it equally they would all
// end together, and the stages of a pipeline would take turns.
void runOnCopyPool(CopyPriority priority, size_t chunks, const std::function<void(size_t)>& copyChunk);

}  // namespace execplace
