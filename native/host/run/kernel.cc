// Shares the blocks of a launch among CPU threads.
#include <algorithm>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>

#include "host/host_kernel.h"
#include "host/run/block_runner.h"
#include "host/run/shared_object.h"
#include "host/run/turns.h"

namespace execplace::host {
namespace {

// Each CPU thread takes about this many shares of the blocks. Shares are then small enough that threads
// finish together, and large enough that they seldom contend for the counter.
constexpr uint64_t kSharesPerThread = 32;

// The arguments and the table of pointers to them, aligned for any type, in one range that tracing can skip.
class ArgumentCopy {
 public:
  ArgumentCopy(std::span<const size_t> sizes, void** arguments) {
    size_t next = linesFor(sizes.size() * sizeof(void*));
    size_t total = next;
    for (const size_t size : sizes) total += linesFor(size);
    lines_.resize(total);
    for (size_t i = 0; i < sizes.size(); ++i) {
      table()[i] = std::memcpy(&lines_[next], arguments[i], sizes[i]);
      next += linesFor(sizes[i]);
    }
  }

  void** table() { return reinterpret_cast<void**>(lines_.data()); }
  AddressRange range() const { return AddressRange::of(std::span(lines_)); }

 private:
  struct alignas(128) Line {
    std::array<std::byte, 128> bytes;
  };

  static size_t linesFor(size_t bytes) { return (bytes + sizeof(Line) - 1) / sizeof(Line); }

  std::vector<Line> lines_;
};

void check(const Launch& launch, const image::Contents& contents) {
  if (launch.observer && !contents.traced)
    throw Unsupported("only a kernel built with tracing can be observed");
  if (launch.sharedBytes > kMaxSharedBytes) {
    throw Unsupported("a block has at most " + std::to_string(kMaxSharedBytes) +
                      " bytes of dynamic shared memory on the CPU, not " +
                      std::to_string(launch.sharedBytes));
  }
  if (1.0 * launch.block[0] * launch.block[1] * launch.block[2] > kMaxBlockThreads) {
    throw Unsupported("a block has at most 1024 threads. Use a larger grid of smaller blocks.");
  }
}

// Blocks are handed out in order, so a block that waits for an earlier one makes progress, as on a GPU.
void runBlocks(Grid& grid, uint64_t blocks, uint64_t threads) {
  const uint64_t share = std::max<uint64_t>(1, blocks / (threads * kSharesPerThread));
  std::atomic<uint64_t> next = 0;
  std::mutex errorMutex;
  std::exception_ptr error;
  const auto work = [&] {
    try {
      BlockRunner runner(grid);
      for (uint64_t first = 0; (first = next.fetch_add(share)) < blocks;) {
        for (uint64_t block = first; block < std::min(first + share, blocks); ++block) {
          if (grid.outcome != Outcome::kDone) return;
          runner.run(block);
        }
      }
    } catch (...) {
      const std::lock_guard lock(errorMutex);
      error = std::current_exception();
      grid.outcome = Outcome::kTrapped;
    }
  };

  std::vector<std::jthread> others;
  while (others.size() + 1 < threads && next < blocks) {
    try {
      others.emplace_back(work);
    } catch (const std::system_error&) {
      break;  // The threads that did start take all the blocks.
    }
  }
  work();
  others.clear();
  if (error) std::rethrow_exception(error);
}

void runBlocksInTurns(Grid& grid, uint64_t blocks, Turns& turns) {
  std::exception_ptr error;
  const auto work = [&](uint64_t block) {
    const std::lock_guard turn(turns);
    try {
      if (grid.outcome == Outcome::kDone) BlockRunner(grid).run(block);
    } catch (...) {
      error = std::current_exception();
      grid.outcome = Outcome::kTrapped;
    }
    if (grid.outcome != Outcome::kDone) turns.cancel();
  };

  std::vector<std::jthread> threads;
  {
    // No block starts until all have a thread.
    const std::lock_guard turn(turns);
    try {
      while (threads.size() < blocks) threads.emplace_back(work, threads.size());
    } catch (const std::system_error&) {
      error = std::current_exception();
      grid.outcome = Outcome::kTrapped;
    }
  }
  threads.clear();
  if (error) std::rethrow_exception(error);
}

}  // namespace

std::string Kernel::symbol() const { return entry_.symbol; }

std::span<const size_t> Kernel::parameterSizes() const {
  return {entry_.parameterSizes, entry_.parameterCount};
}

std::string Kernel::declaration() const {
  std::string text = ".visible .entry " + symbol() + "(";
  for (size_t i = 0; i < entry_.parameterCount; ++i) {
    const char kind = entry_.parameterKinds[i];
    const size_t bytes = entry_.parameterSizes[i];
    text.append(i == 0 ? ".param ." : ", .param .");
    text += kind == 'b' ? "b8 _[" + std::to_string(bytes) + "]" : kind + std::to_string(8 * bytes) + " _";
  }
  return text + ");\n";
}

Outcome Kernel::run(const Launch& launch) const {
  check(launch, object_->contents());
  const uint64_t blocks = uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2];
  if (blocks == 0) return Outcome::kDone;
  ArgumentCopy arguments(parameterSizes(), launch.arguments);
  if (launch.isCooperative && launch.observer) {
    Turns turns(*launch.observer);
    Launch inTurns = launch;
    inTurns.observer = &turns;
    Grid grid{*object_, entry_, inTurns, arguments.table(), arguments.range()};
    runBlocksInTurns(grid, blocks, turns);
    return grid.outcome;
  }
  Grid grid{*object_, entry_, launch, arguments.table(), arguments.range()};
  runBlocks(grid, blocks, launch.observer ? 1 : std::clamp<uint64_t>(launch.threads, 1, blocks));
  return grid.outcome;
}

}  // namespace execplace::host
