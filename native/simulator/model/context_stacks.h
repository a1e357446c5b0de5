// Each thread's stack of current contexts.
#pragma once

#include <pthread.h>

#include <list>
#include <mutex>
#include <vector>

#include "driver/cuda_abi.h"

namespace execplace::simulator {

// Every method needs the machine's lock. Stacks hold handles, which may outlive their contexts.
class ContextStacks {
 public:
  explicit ContextStacks(std::mutex& mutex);

  std::vector<cu::Context>& mine();
  cu::Context current();
  bool isCurrentElsewhere(cu::Context context);

 private:
  struct Stack {
    ContextStacks* all;
    std::vector<cu::Context> contexts;
  };

  static void onThreadExit(void* stack);

  std::mutex& mutex_;
  // Not a thread_local, which would be gone before the exit handlers that still call the driver.
  pthread_key_t key_{};
  std::list<Stack> stacks_;
};

}  // namespace execplace::simulator
