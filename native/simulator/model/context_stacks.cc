#include "simulator/model/context_stacks.h"

#include <algorithm>

#include "simulator/results.h"

namespace execplace::simulator {

ContextStacks::ContextStacks(std::mutex& mutex) : mutex_(mutex) {
  require(pthread_key_create(&key_, onThreadExit) == 0, kOutOfMemory);
}

std::vector<cu::Context>& ContextStacks::mine() {
  auto* stack = static_cast<Stack*>(pthread_getspecific(key_));
  if (stack == nullptr) {
    stack = &stacks_.emplace_back(Stack{this, {}});
    pthread_setspecific(key_, stack);
  }
  return stack->contexts;
}

cu::Context ContextStacks::current() {
  const std::vector<cu::Context>& contexts = mine();
  return contexts.empty() ? nullptr : contexts.back();
}

bool ContextStacks::isCurrentElsewhere(cu::Context context) {
  const std::vector<cu::Context>& own = mine();
  return std::any_of(stacks_.begin(), stacks_.end(), [&](const Stack& stack) {
    return &stack.contexts != &own && !stack.contexts.empty() && stack.contexts.back() == context;
  });
}

void ContextStacks::onThreadExit(void* stack) {
  ContextStacks& all = *static_cast<Stack*>(stack)->all;
  const std::lock_guard lock(all.mutex_);
  all.stacks_.remove_if([&](const Stack& other) { return &other == stack; });
}

}  // namespace execplace::simulator
