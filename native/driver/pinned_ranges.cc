#include "driver/pinned_ranges.h"

#include <algorithm>
#include <bit>

#include "driver/driver.h"
#include "driver/memory_type.h"

namespace execplace {
namespace {

constexpr size_t kBlockAlignment = 256;
constexpr size_t kMaxSamples = 8192;

// Where to divide a copy that the driver has refused, or 0 if no edge can be the reason.
size_t firstPieceOf(cu::Address to, cu::Address from, size_t bytes) {
  const size_t edge = std::min(bytesBeforeEdge(to, bytes), bytesBeforeEdge(from, bytes));
  if (edge < bytes) return edge;
  for (const cu::Address end : {to, from}) {
    if (describeMemory(end).type == "non-cuda") return bytesBeforeCut(end, bytes);
  }
  return 0;
}

}  // namespace

size_t pinnedBytesAt(uintptr_t address) {
  const MemoryDescription found = describeMemory(address);
  return found.type == "pinned" ? found.room : 0;
}

size_t bytesBeforeEdge(uintptr_t address, size_t bytes) {
  const size_t stride = std::max(kBlockAlignment, std::bit_ceil(bytes) / kMaxSamples);
  for (size_t offset = 0; offset < bytes; offset += stride) {
    const MemoryDescription found = describeMemory(address + offset);
    if (found.type == "non-cuda") continue;
    if (found.type != "pinned") break;
    if (offset == 0) return std::clamp<size_t>(found.room, 1, bytes);
    return std::clamp<size_t>(found.start - address, 1, offset);
  }
  return bytes;
}

size_t bytesBeforeCut(uintptr_t address, size_t bytes) {
  if (bytes < 2) return 0;
  const size_t step = std::bit_floor(bytes - 1);
  return step - address % step;
}

void copyAcrossEdges(cu::Address to, cu::Address from, size_t bytes, cu::Stream stream) {
  const auto& copy = driver().cuMemcpyAsync;
  const cu::Result result = copy.attempt(to, from, bytes, stream);
  if (result == cu::kSuccess) return;
  const size_t first = result == cu::kInvalidValue ? firstPieceOf(to, from, bytes) : 0;
  if (first == 0) throw driverError(copy.name, result);
  copyAcrossEdges(to, from, first, stream);
  copyAcrossEdges(to + first, from + first, bytes - first, stream);
}

}  // namespace execplace
