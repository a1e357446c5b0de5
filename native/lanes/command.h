// The commands that native/commands.ts writes, as 32-bit words.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace execplace {

// An operation takes the next position on its stream. kWait and kPin only prepare for one.
enum class Opcode : uint8_t { kWait, kPin, kLaunch, kCopy, kFill, kHandOver, kNothing };

class Command {
 public:
  explicit Command(uint32_t* words) : header_(*words), next_(words + 1) {}

  Opcode opcode() const { return static_cast<Opcode>(header_ & 0xff); }
  bool records() const { return (header_ & 0x100) != 0; }
  bool notifies() const { return (header_ & 0x200) != 0; }
  size_t length() const { return header_ >> 16; }

  uint32_t word() { return *next_++; }

  uint64_t wide() {
    const uint64_t low = word();
    return low | uint64_t{word()} << 32;
  }

  template <class Pointer>
  Pointer pointer() {
    return reinterpret_cast<Pointer>(wide());
  }

  std::array<unsigned, 3> extent() { return {word(), word(), word()}; }

  // Points `arguments` at a launch's values, which stay in the command.
  void readArguments(std::vector<void*>& arguments) {
    arguments.resize(word());
    for (void*& argument : arguments) {
      const uint32_t words = word();
      argument = next_;
      next_ += words;
    }
  }

 private:
  uint32_t header_;
  uint32_t* next_;
};

}  // namespace execplace
