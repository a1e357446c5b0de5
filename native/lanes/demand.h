// Tells a device's preemptible streams, in every scheduler and Worker of the process, when to hold their
// work.
#pragma once

#include <array>
#include <atomic>

namespace execplace {

// A rank is a stream's urgency, or -1 for preemptible work that every ordinary stream outranks.
inline constexpr int kRanks = 8;
inline constexpr int kLowestRank = -1;

// One lane's part in the demand for its device.
class Demand {
 public:
  explicit Demand(int device);
  ~Demand();
  Demand(const Demand&) = delete;
  Demand& operator=(const Demand&) = delete;

  // States the highest rank at which this lane has work that can run.
  void set(int rank);
  // Whether any lane of the device has work of a higher rank that can run.
  bool exceeds(int rank) const;

  // States that this lane has a stream of this rank, and so may get such work at any time.
  void expect(int rank);
  // Whether any lane of the device has a stream of a higher rank, busy or not.
  bool mayExceed(int rank) const;

 private:
  using LanesByRank = std::array<std::atomic<int>, kRanks>;

  struct DeviceRanks {
    LanesByRank present{};
    LanesByRank expected{};
  };

  static void move(LanesByRank& lanes, int& from, int to);
  static bool hasAbove(const LanesByRank& lanes, int rank);

  DeviceRanks& device_;
  int rank_ = kLowestRank;
  int expectedRank_ = kLowestRank;
};

}  // namespace execplace
