// A convolution with zeros beyond the ends. The taps are in constant memory, where the host puts them.
#include <cuda_runtime.h>

#define RADIUS 3

__constant__ float taps[2 * RADIUS + 1];

__global__ void convolve(const float* __restrict__ in, float* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;

  float sum = 0.0f;
#pragma unroll
  for (int j = -RADIUS; j <= RADIUS; ++j) {
    if (i - j >= 0 && i - j < n) sum += taps[RADIUS + j] * in[i - j];
  }
  out[i] = sum;
}
