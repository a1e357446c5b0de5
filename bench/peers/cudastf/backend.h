#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/experimental/stf.cuh>
#include <type_traits>
#include <utility>
#include <vector>

#include "../device_array.h"
#include "../protocol.h"

namespace bench {

namespace stf = cuda::experimental::stf;
using stf::cuda_safe_call;

template <typename Slice>
auto AddressOf(const Slice& slice) {
  return slice.data_handle();
}

inline double* AddressOf(const stf::scalar_view<double>& scalar) { return scalar.addr; }

// Each reduction on the stream backend allocates from this pool, which by default gives its memory back at
// every wait. CUDASTF 3.2 turns that off only on a machine with several devices.
inline void KeepPoolMemory() {
  cudaMemPool_t pool = nullptr;
  std::uint64_t threshold = UINT64_MAX;
  cuda_safe_call(cudaDeviceGetDefaultMemPool(&pool, 0));
  cuda_safe_call(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

// One context for all rounds, with each task in the form that is cheapest on its backend.
template <typename Context>
struct Backend {
  template <typename Element>
  stf::logical_data<stf::slice<Element>> Borrow(const DeviceArray<Element>& array) {
    return context.logical_data(array.data(), array.length(), stf::data_place::device(0));
  }

  stf::logical_data<stf::scalar_view<double>> BorrowScalar(const DeviceArray<double>& array) {
    return context.logical_data(stf::scalar_view<double>(array.data()), stf::data_place::device(0));
  }

  template <typename Body, typename... Accesses>
  void ParallelFor(std::size_t count, Body body, Accesses... accesses) {
    context.parallel_for(device, stf::box(count), std::move(accesses)...)->*std::move(body);
  }

  // `body` gets a function that takes a kernel, its geometry and its arguments, then a pointer for each
  // access.
  template <typename Body, typename... Accesses>
  void Submit(const Body& body, Accesses... accesses) {
    if constexpr (std::is_same_v<Context, stf::stream_ctx>) {
      context.task(device, std::move(accesses)...)->*[&](cudaStream_t stream, auto... data) {
        const auto launch = [=](auto kernel, dim3 grid, dim3 block, auto... arguments) {
          kernel<<<grid, block, 0, stream>>>(arguments...);
        };
        body(launch, AddressOf(data)...);
      };
    } else {
      // This adds a plain kernel node, where task() would capture a child graph for every task.
      context.cuda_kernel(std::move(accesses)...).set_exec_place(device)->*[&](auto... data) {
        const auto describe = [](auto kernel, dim3 grid, dim3 block, auto... arguments) {
          return stf::cuda_kernel_desc(kernel, grid, block, 0, arguments...);
        };
        return body(describe, AddressOf(data)...);
      };
    }
  }

  // A fence, unlike finalize(), keeps the context. The graph backend launches the tasks since the last fence,
  // by updating an executable graph of the same shape if it has one.
  void Wait() { cuda_safe_call(cudaStreamSynchronize(context.fence())); }

  // A launch that failed shows in the results, so the timed loop checks nothing.
  template <typename SubmitAt>
  std::vector<double> Time(unsigned rounds, std::size_t round_tasks, std::size_t wait_tasks,
                           SubmitAt submit) {
    std::vector<double> seconds = TimeRounds(rounds, round_tasks, wait_tasks, submit, [&] { Wait(); });
    context.finalize();
    return seconds;
  }

  Context context;
  // Naming the place saves each task a cudaGetDevice.
  stf::exec_place device = stf::exec_place::device(0);
};

}  // namespace bench
