// axpy and dot through parallel_for, on the stream backend.
#pragma once

#include <cstddef>
#include <vector>

#include "../sweeps/vector_pair.h"
#include "backend.h"

namespace bench {

inline void TimeAxpy(const Job& job) {
  const Vectors& work = job.vectors;
  const VectorPair<float> pair(work);
  Backend<stf::stream_ctx> backend;
  auto x = backend.Borrow(pair.x);
  auto y = backend.Borrow(pair.y);
  const float a = work.factor;
  const auto axpy = [a] __device__(std::size_t k, stf::slice<const float> x, stf::slice<float> y) {
    y(k) += a * x(k);
  };
  const auto seconds = backend.Time(job.rounds, work.round_calls, work.round_calls, [&](std::size_t) {
    backend.ParallelFor(work.length, axpy, x.read(), y.rw());
  });
  PrintSample(job.contender, job.name, seconds, std::vector{DotOf(pair)});
}

inline void TimeDot(const Job& job) {
  const Vectors& work = job.vectors;
  const VectorPair<double> pair(work);
  const DeviceArray<double> result(1);
  AwaitDevice();
  Backend<stf::stream_ctx> backend;
  auto x = backend.Borrow(pair.x);
  auto y = backend.Borrow(pair.y);
  auto total = backend.BorrowScalar(result);
  const auto dot = [] __device__(std::size_t k, stf::slice<const double> x, stf::slice<const double> y,
                                 double& total) { total += x(k) * y(k); };
  const auto seconds = backend.Time(job.rounds, work.round_calls, work.round_calls, [&](std::size_t) {
    backend.ParallelFor(work.length, dot, x.read(), y.read(), total.reduce(stf::reducer::sum<double>{}));
  });
  PrintSample(job.contender, job.name, seconds, std::vector{result.Read(0)});
}

inline void TimeVectors(const Job& job) {
  if (job.vectors.operation == "axpy") return TimeAxpy(job);
  if (job.vectors.operation == "dot") return TimeDot(job);
  Refuse(job);
}

}  // namespace bench
