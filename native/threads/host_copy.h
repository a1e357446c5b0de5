// Large copies within host memory.
#pragma once

#include <cstddef>

namespace execplace {

// For memory that is yet to be touched. Small pages take longer to fault in than to fill.
void preferHugePages(std::byte* start, size_t bytes);

// memmove, on several threads where that pays: one core reaches a fifth of the speed of the bus.
void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace execplace
