// C = A B in half precision, summed in single, through tiles in shared memory. Any sizes will do.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#define TILE 16

__global__ void halfProduct(const half* __restrict__ A, const half* __restrict__ B, half* __restrict__ C,
                            int M, int N, int K) {
  __shared__ half tileA[TILE][TILE];
  __shared__ half tileB[TILE][TILE];

  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty;
  const int col = blockIdx.x * TILE + tx;
  const half zero = __float2half(0.0f);

  float sum = 0.0f;
  for (int base = 0; base < K; base += TILE) {
    tileA[ty][tx] = (row < M && base + tx < K) ? A[row * K + base + tx] : zero;
    tileB[ty][tx] = (col < N && base + ty < K) ? B[(base + ty) * N + col] : zero;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; ++k) sum += __half2float(tileA[ty][k]) * __half2float(tileB[k][tx]);
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = __float2half(sum);
}
