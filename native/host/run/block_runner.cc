#include "host/run/block_runner.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <span>
#include <thread>

namespace execplace::host {

using image::kWarpSize;
using image::Wait;
using image::Word;

namespace {

// A GPU's __nanosleep lasts at most a millisecond too.
constexpr Word kMaxSleep = 1'000'000;

Word nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

BlockRunner::BlockRunner(Grid& grid)
    : grid_(grid), threadCount_(grid.launch.block[0] * grid.launch.block[1] * grid.launch.block[2]) {
  std::ranges::copy(grid.launch.grid, block_.grid);
  std::ranges::copy(grid.launch.block, block_.size);
  block_.arguments = grid.arguments;
  block_.dynamicShared = workspace_.dynamicShared();
  block_.services = {
      .runner = this,
      .wait = [](void* self, unsigned thread, Wait kind, unsigned mask,
                 Word value) { return static_cast<BlockRunner*>(self)->wait(thread, kind, mask, value); },
      .trap =
          [](void* self, const char* reason) {
            static_cast<BlockRunner*>(self)->reportTrap(reason);
            static_cast<BlockRunner*>(self)->stack_.suspend();
          },
      .access =
          [](void* self, const volatile void* address, size_t bytes, bool isWrite) {
            static_cast<BlockRunner*>(self)->access(reinterpret_cast<uintptr_t>(address), bytes, isWrite);
          },
      .setCondition = [](void* self, Word handle,
                         unsigned value) { static_cast<BlockRunner*>(self)->setCondition(handle, value); },
      .nanoseconds = nanoseconds,
  };
}

void BlockRunner::run(uint64_t blockRank) {
  const Launch& launch = grid_.launch;
  block_.index[0] = blockRank % launch.grid[0];
  block_.index[1] = blockRank / launch.grid[0] % launch.grid[1];
  block_.index[2] = blockRank / launch.grid[0] / launch.grid[1];
  block_.smId = launch.smIds.empty() ? 0 : launch.smIds[blockRank % launch.smIds.size()];

  startThreads();
  while (live_ != 0 && !stopped()) {
    bool released = releaseBarrier();
    if (!released) {
      for (unsigned first = 0; first < threadCount_; first += kWarpSize) {
        released |= releaseWarp(first);
        released |= releaseTile(first);
      }
      released |= releaseSleepers(!released);
    }
    if (released) {
      resumeThreads();
    } else {
      reportTrap("deadlock: a warp function or a group waits for a thread that waits elsewhere");
    }
  }
  if (observerError_) std::rethrow_exception(observerError_);
}

void BlockRunner::startThreads() {
  const auto sweep = [](void* self) {
    const auto& runner = *static_cast<BlockRunner*>(self);
    runner.grid_.entry.runThreads(&runner.block_, runner.running_);
  };
  for (running_ = 0; running_ < threadCount_; ++running_) {
    if (stack_.start(sweep, this) || stopped()) return;
    ++live_;
    park();
  }
}

void BlockRunner::resumeThreads() {
  for (Thread& thread : threads_) {
    if (thread.state != State::kReady) continue;
    if (stack_.resume(thread.frames)) {
      thread.state = State::kEnded;
      --live_;
    } else if (stopped()) {
      return;
    } else {
      park();
    }
  }
}

// Allocates, and so runs outside the fiber, which no exception may leave.
void BlockRunner::park() {
  if (threads_.empty()) {
    threads_.resize(size_t{threadCount_ + kWarpSize - 1} / kWarpSize * kWarpSize);
    // A tile that reaches past the end of its block still reads a value for each of its ranks.
    laneValues_.resize(kMaxBlockThreads);
  }
  Thread& thread = threads_[running_];
  thread.state = State::kWaiting;
  thread.request = request_;
  stack_.save(thread.frames);
}

bool BlockRunner::releaseBarrier() {
  unsigned votes = 0;
  for (const Thread& thread : threads_) {
    if (thread.state == State::kEnded) continue;
    if (thread.request.kind != Wait::kBlock) return false;
    votes += thread.request.value;
  }
  for (Thread& thread : threads_) {
    if (thread.state == State::kEnded) continue;
    thread.state = State::kReady;
    thread.result = {live_, votes, nullptr};
  }
  return true;
}

bool BlockRunner::releaseWarp(unsigned firstThread) {
  const std::span lanes(&threads_[firstThread], kWarpSize);
  bool released = false;
  unsigned considered = 0;
  for (unsigned leader = 0; leader < kWarpSize; ++leader) {
    const Request& sought = lanes[leader].request;
    if (lanes[leader].state != State::kWaiting || (considered >> leader & 1) != 0) continue;
    if (sought.kind != Wait::kWarp && sought.kind != Wait::kConverge) continue;

    unsigned live = 0;
    unsigned members = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Request& request = lanes[lane].request;
      if (lanes[lane].state != State::kEnded) live |= 1U << lane;
      if (lanes[lane].state == State::kWaiting && request.kind == sought.kind &&
          request.mask == sought.mask && (sought.kind == Wait::kWarp || request.value == sought.value)) {
        members |= 1U << lane;
      }
    }
    considered |= members;
    if ((sought.mask & live & ~members) != 0) continue;

    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      if ((members >> lane & 1) == 0) continue;
      // The value is copied, since a lane may reach its next wait before the others have read this one.
      laneValues_[firstThread + lane] = lanes[lane].request.value;
      lanes[lane].state = State::kReady;
      lanes[lane].result = {members, 0, &laneValues_[firstThread]};
    }
    released = true;
  }
  return released;
}

// Releases the tile that the first live thread of this warp waits for, if all of that tile has arrived.
bool BlockRunner::releaseTile(unsigned firstThread) {
  const auto isLive = [](const Thread& thread) { return thread.state != State::kEnded; };
  const std::span lanes(&threads_[firstThread], kWarpSize);
  const auto leader = std::ranges::find_if(lanes, isLive);
  if (leader == lanes.end() || leader->request.kind != Wait::kTile) return false;

  const size_t size = leader->request.mask;
  const size_t start = firstThread / size * size;
  const std::span tile(&threads_[start], std::min(size, threads_.size() - start));
  const auto isElsewhere = [&](const Thread& thread) {
    return isLive(thread) && (thread.state != State::kWaiting || thread.request.kind != Wait::kTile ||
                              thread.request.mask != size);
  };
  if (std::ranges::any_of(tile, isElsewhere)) return false;

  for (size_t rank = 0; rank < tile.size(); ++rank) {
    if (!isLive(tile[rank])) continue;
    laneValues_[start + rank] = tile[rank].request.value;
    tile[rank].state = State::kReady;
    tile[rank].result = {0, 0, &laneValues_[start]};
  }
  return true;
}

// The threads of a block sleep at the same time, as they do on a GPU.
bool BlockRunner::releaseSleepers(bool mayBlock) {
  const auto sleeps = [](const Thread& thread) {
    return thread.state == State::kWaiting && thread.request.kind == Wait::kSleep;
  };
  constexpr Word kNever = std::numeric_limits<Word>::max();
  Word earliest = kNever;
  for (const Thread& thread : threads_) {
    if (sleeps(thread)) earliest = std::min(earliest, thread.request.value);
  }
  if (earliest == kNever) return false;
  if (mayBlock) {
    // Even a sleep that is already over gives up the core: the thread is probably spinning on a flag.
    const Word now = nanoseconds();
    std::this_thread::sleep_for(std::chrono::nanoseconds(earliest > now ? earliest - now : 1));
  }
  const Word now = nanoseconds();
  for (Thread& thread : threads_) {
    if (sleeps(thread) && thread.request.value <= now) thread.state = State::kReady;
  }
  return true;
}

// Only the first trap of a launch is printed.
void BlockRunner::reportTrap(const char* reason) {
  Outcome expected = Outcome::kDone;
  if (!grid_.outcome.compare_exchange_strong(expected, Outcome::kTrapped) || !reason) return;
  std::fprintf(stderr, "%s, in block [%u, %u, %u]\n", reason, block_.index[0], block_.index[1],
               block_.index[2]);
}

image::WaitResult BlockRunner::wait(unsigned thread, Wait kind, unsigned mask, Word value) {
  running_ = thread;
  request_ = {kind, mask, kind == Wait::kSleep ? nanoseconds() + std::min(value, kMaxSleep) : value};
  stack_.suspend();
  return threads_[thread].result;
}

bool BlockRunner::isPrivate(uintptr_t address) {
  if (threadLocals_.bytes == 0) threadLocals_ = grid_.object.threadLocals();
  return threadLocals_.contains(address) || workspace_.range().contains(address) ||
         grid_.argumentMemory.contains(address) ||
         AddressRange::of(std::span(&block_, 1)).contains(address) ||
         AddressRange::of(std::span(laneValues_)).contains(address);
}

// Ends the launch if `tell` returns false or throws.
template <class Tell>
void BlockRunner::tellObserver(Tell tell) {
  try {
    if (tell(*grid_.launch.observer)) return;
  } catch (...) {
    observerError_ = std::current_exception();
  }
  Outcome expected = Outcome::kDone;
  grid_.outcome.compare_exchange_strong(expected, Outcome::kRefusedAccess);
  stack_.suspend();
}

void BlockRunner::access(uintptr_t address, size_t bytes, bool isWrite) {
  if (!grid_.launch.observer || bytes == 0 || isPrivate(address)) return;
  tellObserver([&](MemoryObserver& observer) {
    return grid_.object.isPrivate(address) ? observer.accessPrivateGlobal()
                                           : observer.access(address, bytes, isWrite);
  });
}

void BlockRunner::setCondition(Word handle, unsigned value) {
  if (!grid_.launch.observer) return;
  tellObserver([&](MemoryObserver& observer) {
    observer.setCondition(handle, value);
    return true;
  });
}

}  // namespace execplace::host
