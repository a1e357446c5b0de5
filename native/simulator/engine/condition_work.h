// A loop's test of its condition.
#pragma once

#include "simulator/engine/work.h"

namespace execplace::simulator {

// A handle is an address that no memory has, so tests and settings can race there as reads and writes do.
inline void noteCondition(Effects& effects, cu::Condition condition, bool isWrite) {
  appendRange(effects.accesses, condition, sizeof(unsigned), isWrite);
}

// It only notes the read. The launch's frontier has the value, and acts on it.
class ConditionWork final : public Work {
 public:
  explicit ConditionWork(cu::Condition condition) : condition_(condition) {}

  const char* name() const override { return "loop test"; }

  Effects run(const Execution& /*self*/, const Device& /*device*/) const override {
    Effects effects;
    noteCondition(effects, condition_, false);
    return effects;
  }

 private:
  cu::Condition condition_;
};

}  // namespace execplace::simulator
