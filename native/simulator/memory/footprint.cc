#include "simulator/memory/footprint.h"

namespace execplace::simulator {
namespace {

void append(std::vector<Stripe>& stripes, const Stripe& next) {
  if (!stripes.empty()) {
    Stripe& last = stripes.back();
    if (last.endLine == next.firstLine && last.mask == next.mask && last.isWrite == next.isWrite) {
      last.endLine = next.endLine;
      return;
    }
  }
  stripes.push_back(next);
}

}  // namespace

void appendRange(std::vector<Stripe>& stripes, uintptr_t address, size_t bytes, bool isWrite) {
  const uintptr_t end = address + bytes;
  while (address < end) {
    const uintptr_t line = address / kLineBytes;
    const uint64_t mask = lineMask(address, end);
    const uintptr_t endLine = mask == ~uint64_t{0} ? end / kLineBytes : line + 1;
    append(stripes, {line, endLine, mask, isWrite});
    address = endLine * kLineBytes;
  }
}

std::vector<Stripe> Footprint::stripes() const {
  std::vector<Stripe> stripes;
  for (const bool isWrite : {false, true}) {
    for (const auto& [index, page] : pages_) {
      const auto& [reads, writes] = page;
      for (size_t i = 0; i < kPageLines; ++i) {
        // Whatever conflicts with a read also conflicts with a write of the same byte.
        const uint64_t mask = isWrite ? writes[i] : reads[i] & ~writes[i];
        const uintptr_t line = index * kPageLines + i;
        if (mask != 0) append(stripes, {line, line + 1, mask, isWrite});
      }
    }
  }
  return stripes;
}

}  // namespace execplace::simulator
