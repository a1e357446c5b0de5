#pragma once
// CUB's own cub.cuh includes its host-side algorithms, which NVRTC refuses. These are the ones for kernels.
#include <cub/config.cuh>
#include <cub/version.cuh>

// Before CUB 2.3 these include host code. Until 2.8 they do so if the radix sort has been included first.
#if CUB_VERSION >= 200300
#include <cub/block/block_load.cuh>
#include <cub/warp/warp_load.cuh>
#endif

#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/block/block_store.cuh>
#include <cub/thread/thread_load.cuh>
#include <cub/thread/thread_operators.cuh>
#include <cub/thread/thread_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>
