// GELU in its tanh form, with loads and stores of 128 bits.
#include <cuda_runtime.h>

#include <cmath>
#include <cstddef>

static __device__ __forceinline__ float activate(float x) {
  return 0.5f * x * (1.0f + std::tanh(sqrtf(M_2_PI) * (x + 0.044715f * x * x * x)));
}

__global__ void __launch_bounds__(256) gelu(const float* __restrict__ in, float* __restrict__ out, size_t n) {
  const std::size_t first = blockIdx.x * blockDim.x + threadIdx.x;
  for (std::size_t i = first; i < n / 4; i += gridDim.x * blockDim.x) {
    const float4 v = __ldg(reinterpret_cast<const float4*>(in) + i);
    reinterpret_cast<float4*>(out)[i] =
        make_float4(activate(v.x), activate(v.y), activate(v.z), activate(v.w));
  }
  const std::size_t leftover = n / 4 * 4 + first;
  if (leftover < n) out[leftover] = activate(in[leftover]);
}
