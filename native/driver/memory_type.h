// What the driver knows of an address.
#pragma once

#include <cstddef>
#include <cstdint>

namespace execplace {

struct MemoryDescription {
  const char* type;  // 'device', 'pinned', 'managed' or 'non-cuda'
  int device;
  size_t room;  // from the address to the end of its allocation
};

MemoryDescription describeMemory(uintptr_t address);

}  // namespace execplace
