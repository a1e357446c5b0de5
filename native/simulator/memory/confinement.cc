#include "simulator/memory/confinement.h"

#include <algorithm>

namespace execplace::simulator {
namespace {

bool covers(const ExecplaceSimulatorRange& range, uintptr_t address, size_t bytes) {
  return address - range.address <= range.bytes && bytes <= range.bytes - (address - range.address);
}

}  // namespace

Confinement::Confinement(cu::Stream stream, std::span<const ExecplaceSimulatorRange> ranges,
                         const AddressSpace& memory)
    : stream_(stream), ranges_(ranges.begin(), ranges.end()) {
  for (const auto& range : ranges_) {
    if (auto region = memory.find(range.address)) watched_.push_back(std::move(region));
  }
}

bool Confinement::appliesTo(cu::Stream stream, std::span<const uintptr_t> argumentWords) const {
  return stream == stream_ && std::ranges::all_of(ranges_, [&](const auto& range) {
           return std::ranges::find(argumentWords, range.address) != argumentWords.end();
         });
}

void Confinement::notice(uintptr_t word) {
  if (std::ranges::any_of(ranges_, [&](const auto& range) { return covers(range, word, 0); })) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(watched_, [&](const auto& region) { return region->holds(word, 1); });
}

bool Confinement::allows(const Region& region, uintptr_t address, size_t bytes, bool isWrite) {
  const auto permits = [&](const auto& range) {
    return covers(range, address, bytes) && (range.isWritable || !isWrite);
  };
  if (std::ranges::any_of(ranges_, permits)) return true;
  const std::lock_guard lock(mutex_);
  if (std::ranges::none_of(watched_, [&](const auto& each) { return each.get() == &region; })) return true;
  if (stray_.bytes == 0) stray_ = {address, bytes, isWrite};
  return false;
}

ExecplaceSimulatorStray Confinement::stray() const {
  const std::lock_guard lock(mutex_);
  return stray_;
}

}  // namespace execplace::simulator
