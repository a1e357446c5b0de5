// Counts bytes, first in each block's shared memory, with libcu++'s atomics.
#include <cuda/atomic>
#include <cuda/std/cstdint>

using cuda::std::uint32_t;
using cuda::std::uint8_t;

constexpr int kBins = 256;

template <cuda::thread_scope Scope>
__device__ void add(uint32_t& counter, uint32_t amount) {
  cuda::atomic_ref<uint32_t, Scope>(counter).fetch_add(amount, cuda::std::memory_order_relaxed);
}

__global__ void histogram(const uint8_t* bytes, uint32_t* counts, int n) {
  __shared__ uint32_t bins[kBins];
  for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    add<cuda::thread_scope_block>(bins[bytes[i]], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < kBins; bin += blockDim.x)
    add<cuda::thread_scope_device>(counts[bin], bins[bin]);
}
