// Vector clocks. They are the simulator's only notion of order: what a stream's next operation waits for,
// what an event stands for, what has run, and what the host knows to have run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace execplace::simulator {

// The nth operation of a timeline, counted from 1.
struct Step {
  size_t timeline = 0;
  uint64_t number = 0;

  bool operator==(const Step&) const = default;
};

// A set of operations that holds, with each one, all before it on its timeline.
class VectorClock {
 public:
  uint64_t operator[](size_t timeline) const { return timeline < counts_.size() ? counts_[timeline] : 0; }

  bool covers(Step step) const { return (*this)[step.timeline] >= step.number; }

  bool covers(const VectorClock& other) const {
    for (size_t i = 0; i < other.counts_.size(); ++i) {
      if ((*this)[i] < other.counts_[i]) return false;
    }
    return true;
  }

  void add(Step step) {
    if (counts_.size() <= step.timeline) counts_.resize(step.timeline + 1);
    counts_[step.timeline] = std::max(counts_[step.timeline], step.number);
  }

  void add(const VectorClock& other) {
    if (counts_.size() < other.counts_.size()) counts_.resize(other.counts_.size());
    for (size_t i = 0; i < other.counts_.size(); ++i) counts_[i] = std::max(counts_[i], other.counts_[i]);
  }

  void intersect(const VectorClock& other) {
    for (size_t i = 0; i < counts_.size(); ++i) counts_[i] = std::min(counts_[i], other[i]);
  }

 private:
  std::vector<uint64_t> counts_;
};

}  // namespace execplace::simulator
