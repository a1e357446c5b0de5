// Large copies within host memory.
#pragma once

#include <cstddef>

namespace execplace {

// memmove, on several threads if the copy is large: one core reaches only a fifth of the speed of the bus.
void copyHostMemory(std::byte* to, const std::byte* from, size_t bytes);

// A large copy that no event loop waits for, and that gives way to those of `copyHostMemory`. The ranges must
// not overlap. The target's pages may be untouched.
void copyHostMemoryInBackground(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace execplace
