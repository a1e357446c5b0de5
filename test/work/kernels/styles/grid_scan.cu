// Inclusive prefix sums in place, by doubling, with a barrier across the grid after each pass.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

extern "C" __global__ void gridScan(int* values, int* scratch, int n) {
  cg::grid_group grid = cg::this_grid();
  for (int distance = 1; distance < n; distance *= 2) {
    for (int i = grid.thread_rank(); i < n; i += grid.size()) {
      scratch[i] = i >= distance ? values[i - distance] : 0;
    }
    grid.sync();
    for (int i = grid.thread_rank(); i < n; i += grid.size()) values[i] += scratch[i];
    grid.sync();
  }
}
