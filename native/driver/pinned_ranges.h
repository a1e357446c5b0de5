// The edges of pinned ranges in host memory. Another library may pin part of what it borrows from us. The
// driver refuses a registration that overlaps another, and a copy that crosses the edge of one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "driver/cuda_abi.h"

namespace execplace {

// How many bytes from `address` on lie in the pinned range that holds it; 0 if none does.
size_t pinnedBytesAt(uintptr_t address);

// The distance to the first edge of a pinned range, or `bytes` if none is found within them. The driver can
// only be asked about single addresses, so this takes samples. It may miss a range that is smaller than a
// block's alignment, or than 1/8,192 of `bytes`.
size_t bytesBeforeEdge(uintptr_t address, size_t bytes);

// Where to cut a range that the driver has refused although no edge was found in it. The result is less than
// `bytes`, and ends at an address that is as aligned as can be, so that the cut divides no element.
size_t bytesBeforeCut(uintptr_t address, size_t bytes);

// cuMemcpyAsync, which is repeated for each piece between edges if the driver refuses the whole.
void copyAcrossEdges(cu::Address to, cu::Address from, size_t bytes, cu::Stream stream);

}  // namespace execplace
