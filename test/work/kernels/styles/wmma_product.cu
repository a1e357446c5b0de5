// C = A B on tensor cores. Each warp computes a tile of 16 by 16, so M, N and K are multiples of 16.
#include <assert.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

constexpr int TILE = 16;

__global__ void wmmaProduct(const half* A, const half* B, float* C, int M, int N, int K) {
  assert(M % TILE == 0 && N % TILE == 0 && K % TILE == 0);
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * TILE;
  const int col = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * TILE;
  if (row >= M || col >= N) return;

  wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> c;
  wmma::fill_fragment(c, 0.0f);

  for (int k = 0; k < K; k += TILE) {
    wmma::load_matrix_sync(a, A + row * K + k, K);
    wmma::load_matrix_sync(b, B + k * N + col, N);
    wmma::mma_sync(c, a, b, c);
  }
  wmma::store_matrix_sync(C + row * N + col, c, N, wmma::mem_row_major);
}
