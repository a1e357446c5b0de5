#include "lanes/operations.h"

#include <algorithm>
#include <bit>

#include "driver/early_start.h"

namespace execplace {
namespace {

void launch(const LaunchConfig& kernel, unsigned gridX, uint32_t* arguments, cu::Stream stream,
            const std::optional<cu::LaunchAttribute>& given) {
  const auto& grid = kernel.grid;
  const auto& block = kernel.block;
  auto* const function = static_cast<cu::Function>(kernel.function);
  if (given) {
    cu::LaunchAttribute attribute = *given;
    const cu::Launch described{
        {gridX, grid[1], grid[2]}, {block[0], block[1], block[2]}, kernel.sharedBytes, stream, &attribute, 1};
    driver().cuLaunchKernelEx(&described, function, kernel.pointersInto(arguments), nullptr);
    return;
  }
  driver().cuLaunchKernel(function, gridX, grid[1], grid[2], block[0], block[1], block[2], kernel.sharedBytes,
                          stream, kernel.pointersInto(arguments), nullptr);
}

// A run of blocks may start while the run before it drains, which hides the few microseconds between them.
void launchSteps(const LaunchConfig& kernel, uint32_t* arguments, uint32_t first, uint32_t count,
                 cu::Stream stream) {
  const uint32_t blocksPerStep = arguments[LaunchConfig::kBlocksPerStep];
  const unsigned blocks = kernel.grid[0];
  std::vector<uint32_t> own(arguments, arguments + kernel.argumentWords);
  own[LaunchConfig::kFirstStep] = first;
  own[LaunchConfig::kEndStep] = first + count;
  std::optional<cu::LaunchAttribute> attribute;
  if (first > 0 && blocksPerStep > 0 && canStartEarly()) attribute = {cu::kAttributeProgrammatic, {{1}}};
  launch(kernel, blocksPerStep ? std::min(count * blocksPerStep, blocks - first * blocksPerStep) : blocks,
         own.data(), stream, attribute);
}

// Issues a range of memory in chunks. Ranges that are shorter than a chunk have a cost for each power of two.
template <class IssueBytes>
bool issueChunks(Opcode opcode, CopyDirection direction, size_t bytes, Slicer& slicer,
                 IssueBytes issueBytes) {
  constexpr size_t kChunk = CopyPacer::kChunkBytes;
  const CostTable::Key key{static_cast<uint64_t>(opcode), static_cast<uint64_t>(direction),
                           std::bit_ceil(std::min(bytes, kChunk))};
  return slicer.issue(key, (bytes + kChunk - 1) / kChunk, [&](uint64_t first, uint64_t count) {
    return issueBytes(first * kChunk, std::min((first + count) * kChunk, bytes));
  });
}

// Fills memory with an 8-byte pattern of whole elements. The byte after the range may belong to another tile,
// so the length is never rounded up.
void fillWithPattern(cu::Address to, size_t bytes, uint32_t low, uint32_t high, cu::Stream stream) {
  if (low == high) {
    if ((to | bytes) % 4 == 0) {
      driver().cuMemsetD32Async(to, low, bytes / 4, stream);
    } else if ((to | bytes) % 2 == 0) {
      driver().cuMemsetD16Async(to, static_cast<uint16_t>(low), bytes / 2, stream);
    } else {
      driver().cuMemsetD8Async(to, static_cast<uint8_t>(low), bytes, stream);
    }
    return;
  }

  // The driver has no 64-bit memset: write one element, and keep doubling it.
  driver().cuMemsetD32Async(to, low, 1, stream);
  driver().cuMemsetD32Async(to + 4, high, 1, stream);
  for (size_t done = 8; done < bytes; done *= 2) {
    driver().cuMemcpyAsync(to + done, to, std::min(done, bytes - done), stream);
  }
}

}  // namespace

bool issueLaunch(const LaunchConfig& kernel, uint32_t* arguments, Slicer& slicer,
                 const std::shared_ptr<Cost>& cost) {
  const auto& [x, y, z] = kernel.grid;
  const uint32_t steps = kernel.stepsOf(arguments);
  const auto issueSteps = [&](uint64_t first, uint64_t count) {
    if (count == steps) {
      launch(kernel, x, arguments, slicer.stream(), kernel.attribute);
    } else {
      launchSteps(kernel, arguments, first, count, slicer.stream());
    }
    return true;
  };
  if (cost) return slicer.issue(cost, steps, issueSteps);
  const CostTable::Key key{reinterpret_cast<uint64_t>(kernel.function), uint64_t{x} * y * z,
                           uint64_t{kernel.block[0]} * kernel.block[1] * kernel.block[2]};
  return slicer.issue(key, steps, issueSteps);
}

bool issueCopy(const CopyPacer::Copy& copy, Slicer& slicer, CopyPacer* pacer) {
  return issueChunks(Opcode::kCopy, copy.direction, copy.bytes, slicer, [&](size_t start, size_t end) {
    if (pacer) return pacer->issue(slicer.position(), {copy.to, copy.from, end, copy.direction});
    driver().cuMemcpyAsync(copy.to + start, copy.from + start, end - start, slicer.stream());
    return true;
  });
}

bool issueFill(Command fill, Slicer& slicer) {
  const cu::Address to = fill.wide();
  const size_t bytes = fill.wide();
  const uint32_t low = fill.word();
  const uint32_t high = fill.word();
  return issueChunks(Opcode::kFill, CopyDirection::kOther, bytes, slicer, [&](size_t start, size_t end) {
    fillWithPattern(to + start, end - start, low, high, slicer.stream());
    return true;
  });
}

}  // namespace execplace
