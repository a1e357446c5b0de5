// The exclusive prefix sums of each row, by a block that carries its total from tile to tile.
#include <cub/block/block_scan.cuh>

template <int THREADS, int ITEMS>
__global__ void scanRows(const int* in, int* out, int width) {
  using BlockScan = cub::BlockScan<int, THREADS>;
  __shared__ typename BlockScan::TempStorage storage;
  in += blockIdx.x * width;
  out += blockIdx.x * width;

  int carry = 0;
  for (int base = 0; base < width; base += THREADS * ITEMS) {
    const int first = base + threadIdx.x * ITEMS;
    int items[ITEMS], total;
    for (int i = 0; i < ITEMS; ++i) items[i] = first + i < width ? in[first + i] : 0;
    BlockScan(storage).ExclusiveSum(items, items, total);
    for (int i = 0; i < ITEMS && first + i < width; ++i) out[first + i] = carry + items[i];
    carry += total;
    __syncthreads();
  }
}
