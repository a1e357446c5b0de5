#include "simulator/engine/transfer_work.h"

#include <cstring>

#include "simulator/violations.h"

namespace execplace::simulator {

Range::Range(const AddressSpace& memory, uintptr_t address, size_t bytes)
    : address(address), bytes(bytes), region(memory.find(address)) {
  if (region && region->isFreed()) {
    throw Misuse{kInvalidValue, "use after free", "uses " + hex(address) + ", which was freed"};
  }
  require(address != 0 && bytes <= UINTPTR_MAX - address);
  // A transfer cannot cross an edge of an allocation or of a registered range.
  require(region ? region->holds(address, bytes) : memory.isPageable(address, bytes));
}

void* Range::open(Effects& effects, bool isWrite) const {
  if (region) {
    effects.regions.push_back(region);
    if (region->isFreed()) return nullptr;
    region->prepare(address, bytes);
    appendRange(effects.accesses, address, bytes, isWrite);
  }
  return reinterpret_cast<void*>(address);
}

Effects CopyWork::run(const Execution& /*self*/, const Device& /*device*/) const {
  Effects effects;
  const void* from = from_.open(effects, false);
  void* to = to_.open(effects, true);
  if (from != nullptr && to != nullptr) std::memmove(to, from, to_.bytes);
  return effects;
}

}  // namespace execplace::simulator
