// What the driver knows of an address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace execplace {

struct MemoryDescription {
  std::string_view type;  // 'device', 'pinned', 'managed' or 'non-cuda'
  int device;
  uintptr_t start;  // of its allocation
  size_t room;      // from the address to the end of its allocation
};

MemoryDescription describeMemory(uintptr_t address);

}  // namespace execplace
