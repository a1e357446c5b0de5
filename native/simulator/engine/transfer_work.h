// Copies and memsets, with their accesses noted.
#pragma once

#include <algorithm>
#include <utility>

#include "simulator/engine/work.h"

namespace execplace::simulator {

// One end of a transfer.
struct Range {
  Range(const AddressSpace& memory, uintptr_t address, size_t bytes);

  bool isPageable() const { return region == nullptr; }
  bool isOnHost() const { return isPageable() || region->isPinned(); }
  bool isMappedOn(const Device& device) const {
    return !isPageable() && (region->kind != MemoryKind::kDevice || region->owner.device == &device);
  }

  // Notes the access, and returns where to make it, or null if the memory is gone. Pageable memory has no
  // history, since nothing tells when it is freed.
  void* open(Effects& effects, bool isWrite) const;

  uintptr_t address;
  size_t bytes;
  std::shared_ptr<Region> region;
};

class CopyWork final : public Work {
 public:
  CopyWork(Range to, Range from) : to_(std::move(to)), from_(std::move(from)) {}

  const char* name() const override { return "copy"; }
  bool needsOnly(const Device& device) const override {
    return to_.isMappedOn(device) && from_.isMappedOn(device);
  }
  Effects run(const Execution& self, const Device& device) const override;

 private:
  Range to_;
  Range from_;
};

template <class Value>
class MemsetWork final : public Work {
 public:
  MemsetWork(Range to, Value value) : to_(std::move(to)), value_(value) {}

  const char* name() const override { return "memset"; }
  Effects run(const Execution& /*self*/, const Device& /*device*/) const override {
    Effects effects;
    if (auto* to = static_cast<Value*>(to_.open(effects, true)))
      std::fill_n(to, to_.bytes / sizeof value_, value_);
    return effects;
  }

 private:
  Range to_;
  Value value_;
};

}  // namespace execplace::simulator
