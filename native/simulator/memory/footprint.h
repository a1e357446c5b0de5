// The exact bytes that an operation read and wrote.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace execplace::simulator {

// Memory is seen as lines of 64 bytes, so that one word can name any subset of a line.
inline constexpr size_t kLineBytes = 64;

// The same bytes of each line in [firstLine, endLine). A dense range is at most three stripes, and so is one
// channel of an RGBA image.
struct Stripe {
  uintptr_t firstLine;
  uintptr_t endLine;
  uint64_t mask;
  bool isWrite;
};

// The bytes from `address` up to `end` or the end of its line, whichever comes first.
inline uint64_t lineMask(uintptr_t address, uintptr_t end) {
  const size_t offset = address % kLineBytes;
  const size_t bytes = std::min(end - address, kLineBytes - offset);
  return ~uint64_t{0} >> (kLineBytes - bytes) << offset;
}

void appendRange(std::vector<Stripe>& stripes, uintptr_t address, size_t bytes, bool isWrite);

// Collects a kernel's accesses in bitmaps, whose cost does not depend on the order or stride of the accesses.
class Footprint {
 public:
  // Returns whether any of the bytes is new to this kind of access.
  bool add(uintptr_t address, size_t bytes, bool isWrite) {
    uint64_t added = 0;
    for (const uintptr_t end = address + bytes; address < end; address = (address | (kLineBytes - 1)) + 1) {
      const uintptr_t line = address / kLineBytes;
      const uint64_t mask = lineMask(address, end);
      uint64_t& bits = page(line / kPageLines)[isWrite ? 1 : 0][line % kPageLines];
      added |= mask & ~bits;
      bits |= mask;
    }
    return added != 0;
  }

  std::vector<Stripe> stripes() const;

 private:
  static constexpr size_t kPageLines = 64;
  using Page = std::array<std::array<uint64_t, kPageLines>, 2>;  // reads, then writes

  struct Recent {
    uintptr_t index = UINTPTR_MAX;
    Page* page = nullptr;
  };

  Page& page(uintptr_t index) {
    // Hashed, because the arrays of a kernel often lie a power of two apart.
    Recent& recent = recent_[index * 0x9e3779b97f4a7c15 >> (64 - kRecentBits)];
    if (recent.index != index) recent = {index, &pages_[index]};
    return *recent.page;
  }

  static constexpr int kRecentBits = 8;
  std::array<Recent, size_t{1} << kRecentBits> recent_;
  std::map<uintptr_t, Page> pages_;
};

}  // namespace execplace::simulator
