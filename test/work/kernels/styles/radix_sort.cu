// Sorts each run of THREADS * ITEMS keys in place.
#include <stdint.h>

#include <cub/cub.cuh>

constexpr int THREADS = 128;
constexpr int ITEMS = 4;

__global__ void __launch_bounds__(THREADS) sortRuns(int32_t* keys) {
  typedef cub::BlockRadixSort<int32_t, THREADS, ITEMS> BlockRadixSort;
  __shared__ BlockRadixSort::TempStorage storage;
  keys += blockIdx.x * THREADS * ITEMS;

  int32_t items[ITEMS];
  for (int i = 0; i < ITEMS; ++i) items[i] = keys[threadIdx.x * ITEMS + i];
  BlockRadixSort(storage).Sort(items);
  cub::StoreDirectBlocked(threadIdx.x, keys, items);
}
