// Layer normalization, with a warp for each row.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

namespace cg = cooperative_groups;

__global__ void layerNorm(const float* __restrict__ in, const float* __restrict__ gamma,
                          const float* __restrict__ beta, float* __restrict__ out, int rows, int width,
                          float epsilon) {
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  if (row >= rows) return;
  in += (size_t)row * width;
  out += (size_t)row * width;

  float total = 0.0f;
  for (int i = warp.thread_rank(); i < width; i += warp.size()) total += in[i];
  const float mean = cg::reduce(warp, total, cg::plus<float>()) / width;

  float squares = 0.0f;
  for (int i = warp.thread_rank(); i < width; i += warp.size()) squares += (in[i] - mean) * (in[i] - mean);
  const float scale = rsqrtf(cg::reduce(warp, squares, cg::plus<float>()) / width + epsilon);

  for (int i = warp.thread_rank(); i < width; i += warp.size()) {
    out[i] = (in[i] - mean) * scale * gamma[i] + beta[i];
  }
}
