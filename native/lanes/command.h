// The commands that native/commands.ts writes, as 32-bit words.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/cuda_abi.h"

namespace execplace {

// Each opcode from kLaunch on is an operation: it takes the next position on its stream timeline. The earlier
// ones prepare for an operation. kNode and kEmbed occur only in the description of a graph.
enum class Opcode : uint8_t {
  kWait,
  kPin,
  kSelect,
  kNode,
  kLabel,
  kLaunch,
  kCopy,
  kFill,
  kHandOver,
  kNothing,
  kReplay,
  kEmbed,
  kCall
};

// Reads one command: a header word, and then operands that are consumed in order.
class Command {
 public:
  explicit Command(uint32_t* words) : header_(*words), next_(words + 1) {}

  Opcode opcode() const { return static_cast<Opcode>(header_ & 0x7f); }
  bool isOperation() const { return opcode() >= Opcode::kLaunch; }
  bool isTimed() const { return (header_ & 0x80) != 0; }
  // Whether an event is recorded after the operation.
  bool records() const { return (header_ & 0x100) != 0; }
  // Whether the lane polls that event, to learn that the operation has completed.
  bool isWatched() const { return (header_ & 0x200) != 0; }
  size_t length() const { return header_ >> 10; }

  uint32_t* rest() const { return next_; }
  uint32_t word() { return *next_++; }

  uint64_t wide() {
    const uint64_t low = word();
    return low | uint64_t{word()} << 32;
  }

  // Reads a length in bytes and then the text. Text is always a command's last operand.
  std::string text() {
    const size_t bytes = word();
    return {reinterpret_cast<const char*>(next_), bytes};
  }

  template <class Pointer>
  Pointer pointer() {
    return reinterpret_cast<Pointer>(wide());
  }

 private:
  uint32_t header_;
  uint32_t* next_;
};

// The kernel and geometry of the latest kSelect, which the launches after it share.
class LaunchConfig {
 public:
  void* function = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned sharedBytes = 0;
  std::optional<cu::LaunchAttribute> attribute;  // of a cooperative launch, or of one with clusters
  uint32_t argumentWords = 0;
  // A divisible kernel can be launched for any run of its steps. native/commands.ts has the rules.
  bool isDivisible = false;
  enum DivisibleArgument : uint8_t { kFirstStep, kEndStep, kBlocksPerStep };

  uint32_t stepsOf(const uint32_t* arguments) const { return isDivisible ? arguments[kEndStep] : 1; }

  void read(Command select) {
    function = select.pointer<void*>();
    grid = {select.word(), select.word(), select.word()};
    block = {select.word(), select.word(), select.word()};
    sharedBytes = select.word();
    argumentWords = select.word();
    isDivisible = select.word() != 0;
    const bool isCooperative = select.word() != 0;
    const cu::AttributeValue cluster{{select.word(), select.word(), select.word()}};
    attribute.reset();
    if (isCooperative) attribute = {cu::kAttributeCooperative, {{1}}};
    if (cluster.words[0] > 0) attribute = {cu::kAttributeCluster, cluster};
    offsets_.resize(select.word());
    for (uint32_t& offset : offsets_) offset = select.word();
  }

  // Builds cuLaunchKernel's table of parameter pointers, into the argument words of a launch. It lasts until
  // this thread's next call.
  void** pointersInto(uint32_t* words) const {
    thread_local std::vector<void*> pointers;
    pointers.clear();
    for (const uint32_t offset : offsets_) pointers.push_back(words + offset);
    return pointers.data();
  }

 private:
  std::vector<uint32_t> offsets_;
};

}  // namespace execplace
