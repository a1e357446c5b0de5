// A loop's test of its condition.
#pragma once

#include "simulator/engine/work.h"

namespace execplace::simulator {

// Notes an access to a condition. Its handle is an address that no memory has, so the race detector can treat
// testing and setting it as reads and writes of that address.
inline void noteCondition(Effects& effects, cu::Condition condition, bool isWrite) {
  appendRange(effects.accesses, condition, sizeof(unsigned), isWrite);
}

// This only notes the read for the race detector. The launch's GraphProgress holds the value, and acts on it.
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
