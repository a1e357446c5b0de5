// Reverses each row, which a block first copies to its shared memory asynchronously.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

namespace cg = cooperative_groups;

__global__ void reverseRows(const float* in, float* out, int width) {
  extern __shared__ __align__(16) float staged[];
  auto block = cg::this_thread_block();
  const int start = block.group_index().x * width;

  cg::memcpy_async(block, staged, in + start, sizeof(float) * width);
  cg::wait(block);
  for (int i = block.thread_rank(); i < width; i += block.size()) out[start + i] = staged[width - 1 - i];
}
