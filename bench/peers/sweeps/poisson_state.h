#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "../device_array.h"
#include "../protocol.h"
#include "kernels.cu"

namespace bench {

// The memory of conjugate gradients, and all of a job but the iterations themselves.
struct PoissonState {
  explicit PoissonState(const Poisson& work) : work(work) { AwaitDevice(); }

  // `advance` enqueues check_iterations iterations, and returns a stream that is ordered after them.
  template <typename Advance>
  void Time(const Job& job, Advance advance) const {
    double* pinned = nullptr;
    CheckCuda(cudaMallocHost(&pinned, sizeof(double)));
    const std::unique_ptr<double, cudaError_t (*)(void*)> residual(pinned, cudaFreeHost);
    std::vector<double> seconds;
    for (unsigned round = 0; round < job.rounds; ++round) {
      Start();
      seconds.push_back(Seconds([&] {
        for (unsigned done = 0; done < work.round_iterations; done += work.check_iterations) {
          const cudaStream_t stream = advance();
          CheckCuda(cudaMemcpyAsync(pinned, rr.data(), sizeof(double), cudaMemcpyDeviceToHost, stream));
          CheckCuda(cudaStreamSynchronize(stream));
          if (!(*residual > 0)) break;
        }
      }));
    }
    PrintSample(job.contender, job.name, seconds, Diagonal());
  }

  void Start() const {
    for (const auto* zeroed : {&x, &pq, &rr}) {
      CheckCuda(cudaMemset(zeroed->data(), 0, zeroed->length() * sizeof(double)));
    }
    for (const auto* b : {&r, &p}) fill_doubles<<<work.grid, work.block>>>(cells, work.period, b->data());
    dot_doubles<<<work.grid, work.block>>>(cells, r.data(), r.data(), rr.data());
    AwaitDevice();
  }

  std::vector<double> Diagonal() const {
    std::vector<double> diagonal(work.size);
    for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = x.Read(i * (work.size + 1));
    return diagonal;
  }

  const Poisson& work;
  const unsigned cells = work.size * work.size;
  const DeviceArray<double> x{cells}, r{cells}, p{cells}, q{cells};
  const DeviceArray<double> pq{1}, rr{1}, rr_next{1};
};

}  // namespace bench
