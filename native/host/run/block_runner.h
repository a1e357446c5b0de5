// Runs blocks of one launch on the calling CPU thread, one at a time.
//
// A block runs in rounds. In each, every ready CUDA thread runs until it ends or waits, and then the waits
// that are satisfied are released. One fiber runs thread after thread until one of them waits, so a kernel
// that never waits takes one fiber and one round.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "host/host_kernel.h"
#include "host/prelude/abi.h"
#include "host/run/fiber.h"
#include "host/run/shared_object.h"
#include "host/run/workspace.h"

namespace execplace::host {

constexpr unsigned kMaxBlockThreads = 1024;

// What the runners of one launch share.
struct Grid {
  const SharedObject& object;
  const image::Entry& entry;
  const Launch& launch;
  void* const* arguments;
  AddressRange argumentMemory;
  std::atomic<Outcome> outcome = Outcome::kDone;  // any other value ends the launch
};

class BlockRunner {
 public:
  explicit BlockRunner(Grid& grid);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;

  // Rethrows what the observer threw.
  void run(uint64_t blockRank);

 private:
  enum class State { kEnded, kReady, kWaiting };

  struct Request {
    image::Wait kind = image::Wait::kBlock;
    unsigned mask = 0;
    image::Word value = 0;  // for a sleeper, the time at which it wakes
  };

  struct Thread {
    State state = State::kEnded;
    Request request;
    image::WaitResult result{};
    SavedFrames frames;
  };

  bool stopped() const { return grid_.outcome.load(std::memory_order_relaxed) != Outcome::kDone; }
  void startThreads();
  void resumeThreads();
  void park();
  bool releaseBarrier();
  bool releaseWarp(unsigned firstThread);
  bool releaseTile(unsigned firstThread);
  bool releaseSleepers(bool mayBlock);
  void reportTrap(const char* reason);
  bool isPrivate(uintptr_t address);

  // These run on the fiber, called by the image. A fiber that suspends in a stopped launch is abandoned.
  image::WaitResult wait(unsigned thread, image::Wait kind, unsigned mask, image::Word value);
  void access(uintptr_t address, size_t bytes, bool isWrite);
  void setCondition(image::Word handle, unsigned value);
  template <class Tell>
  void tellObserver(Tell tell);

  Grid& grid_;
  Workspace& workspace_ = Workspace::ofThisThread();
  FiberStack stack_{workspace_.stackTop()};
  image::Block block_{};
  unsigned threadCount_;
  unsigned running_ = 0;  // the first thread of a new sweep, or the thread that has just suspended
  unsigned live_ = 0;     // threads that have waited and not yet ended
  Request request_;       // the wait of the thread that has just suspended
  std::vector<Thread> threads_;
  std::vector<image::Word> laneValues_;
  AddressRange threadLocals_;
  std::exception_ptr observerError_;
};

}  // namespace execplace::host
