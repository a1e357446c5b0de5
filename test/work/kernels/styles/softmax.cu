// Softmax in bfloat16, with a block of whole warps for each row, and a float of shared memory for each warp.
#include <cuda_bf16.h>
#include <float.h>
#include <math.h>

typedef __nv_bfloat16 bf16;

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};
struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

template <typename Op>
__device__ __forceinline__ float blockAllReduce(float value, Op op) {
  extern __shared__ float partials[];
  for (int mask = 16; mask > 0; mask >>= 1) value = op(value, __shfl_xor_sync(0xffffffff, value, mask));
  if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
  __syncthreads();
  value = partials[0];
  for (int warp = 1; warp < blockDim.x / 32; ++warp) value = op(value, partials[warp]);
  __syncthreads();
  return value;
}

extern "C" __global__ void softmax(const bf16* logits, bf16* out, int width) {
  logits += blockIdx.x * width;
  out += blockIdx.x * width;

  float top = -FLT_MAX;
  for (int i = threadIdx.x; i < width; i += blockDim.x) top = fmaxf(top, __bfloat162float(logits[i]));
  top = blockAllReduce(top, Max());

  float total = 0.0f;
  for (int i = threadIdx.x; i < width; i += blockDim.x) total += __expf(__bfloat162float(logits[i]) - top);
  total = blockAllReduce(total, Sum());

  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    out[i] = __float2bfloat16(__expf(__bfloat162float(logits[i]) - top) / total);
  }
}
