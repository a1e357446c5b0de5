// Large copies within host memory.
#pragma once

#include <cstddef>

namespace execplace {

// Asks for huge pages for memory that has not been touched yet. Small pages take longer to fault in than to
// fill.
void preferHugePages(std::byte* start, size_t bytes);

// memmove, on several threads if the copy is large: one core reaches only a fifth of the speed of the bus.
void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace execplace
