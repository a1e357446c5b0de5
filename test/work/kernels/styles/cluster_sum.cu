// Subtracts each row's sum from it. A cluster shares the row, and its blocks read each other's shared memory.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void subtractRowSums(int* values, int width) {
  __shared__ int partial;
  cg::cluster_group cluster = cg::this_cluster();
  int* row = values + blockIdx.x / cluster.num_blocks() * width;

  if (threadIdx.x == 0) partial = 0;
  __syncthreads();
  for (int i = cluster.thread_rank(); i < width; i += cluster.num_threads()) atomicAdd(&partial, row[i]);
  cluster.sync();

  int total = 0;
  for (unsigned rank = 0; rank < cluster.num_blocks(); ++rank)
    total += *cluster.map_shared_rank(&partial, rank);
  // A block's shared memory ends with it, so none may leave while others read.
  cluster.sync();

  for (int i = cluster.thread_rank(); i < width; i += cluster.num_threads()) row[i] -= total;
}
