// A transpose of any type, through a padded tile. The file keeps the launcher that nvcc builds.
#include <cuda_runtime.h>

#include <cstdint>
#include <type_traits>

namespace linalg {

template <typename T, int Tile = 32>
__global__ void transpose(const T* in, T* out, std::uint32_t rows, std::uint32_t cols) {
  static_assert(std::is_arithmetic<T>::value, "shared memory is not initialized");
  __shared__ T tile[Tile][Tile + 1];
  const std::uint32_t top = blockIdx.y * Tile, left = blockIdx.x * Tile, x = threadIdx.x;

  for (std::uint32_t y = threadIdx.y; y < Tile; y += blockDim.y) {
    if (top + y < rows && left + x < cols) tile[y][x] = in[(top + y) * cols + left + x];
  }
  __syncthreads();
  for (std::uint32_t y = threadIdx.y; y < Tile; y += blockDim.y) {
    if (left + y < cols && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

#ifndef __CUDACC_RTC__
template <typename T>
void launchTranspose(const T* in, T* out, std::uint32_t rows, std::uint32_t cols, cudaStream_t stream) {
  transpose<T><<<dim3((cols + 31) / 32, (rows + 31) / 32), dim3(32, 8), 0, stream>>>(in, out, rows, cols);
}
#endif

}  // namespace linalg
