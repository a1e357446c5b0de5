#include "driver/memory_type.h"

#include <array>

#include "driver/driver.h"

namespace execplace {

MemoryDescription describeMemory(uintptr_t address) {
  unsigned type = 0;
  unsigned isManaged = 0;
  int device = 0;
  cu::Address start = 0;
  size_t size = 0;
  std::array attributes{cu::kPointerMemoryType, cu::kPointerIsManaged, cu::kPointerDeviceOrdinal,
                        cu::kPointerRangeStart, cu::kPointerRangeSize};
  std::array<void*, attributes.size()> values{&type, &isManaged, &device, &start, &size};
  // The singular cuPointerGetAttribute would fail for ordinary host memory.
  if (address != 0)
    driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), address);
  if (type != cu::kMemoryTypeDevice && type != cu::kMemoryTypeHost) return {"non-cuda", 0, 0, 0};
  const char* name = isManaged ? "managed" : type == cu::kMemoryTypeDevice ? "device" : "pinned";
  return {name, device, start, start + size - address};
}

}  // namespace execplace
