#pragma once

#include <type_traits>

#include "../device_array.h"
#include "../jobs.h"
#include "kernels.cu"

namespace bench {

// The x and y of a vectors job, filled, with nothing in flight.
template <typename Element>
struct VectorPair {
  explicit VectorPair(const Vectors& work) : work(work), x(work.length), y(work.length) {
    Fill(work.x_period, x.data());
    Fill(work.y_period, y.data());
    AwaitDevice();
  }

  void Fill(unsigned period, Element* to) const {
    if constexpr (std::is_same_v<Element, float>) {
      fill_floats<<<work.grid, work.block>>>(work.length, period, to);
    } else {
      fill_doubles<<<work.grid, work.block>>>(work.length, period, to);
    }
  }

  const Vectors& work;
  DeviceArray<Element> x;
  DeviceArray<Element> y;
};

inline double DotOf(const VectorPair<float>& pair) {
  const DeviceArray<double> total(1);
  const Vectors& work = pair.work;
  dot_floats<<<work.grid, work.block>>>(work.length, pair.x.data(), pair.y.data(), total.data());
  AwaitDevice();
  return total.Read(0);
}

}  // namespace bench
