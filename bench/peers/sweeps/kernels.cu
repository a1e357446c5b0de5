// Hand-written kernels for the peers: CuPy compiles this text, and the others include it. Each takes any
// one-dimensional grid of whole warps. A sum is added to its result, so something must zero that first.

#ifndef BENCH_SWEEPS_KERNELS
#define BENCH_SWEEPS_KERNELS

#define FOR_EACH(k, count) \
  for (unsigned k = blockIdx.x * blockDim.x + threadIdx.x; k < (count); k += gridDim.x * blockDim.x)

__device__ inline double warp_sum(double value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffffu, value, offset);
  return value;
}

// One atomic addition a block needs no second pass, though the order of the sum then varies.
__device__ inline void add_block_sum(double value, double* total) {
  __shared__ double warp_sums[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0.0);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

// The sawtooth of harness/protocol.ts.
extern "C" __global__ void fill_floats(unsigned count, unsigned period, float* to) {
  FOR_EACH(k, count) to[k] = k % period + 1;
}

extern "C" __global__ void fill_doubles(unsigned count, unsigned period, double* to) {
  FOR_EACH(k, count) to[k] = k % period + 1;
}

// These three move 16 bytes at a time, which must divide the vectors.
extern "C" __global__ void axpy_floats(unsigned count, float a, const float* __restrict__ x,
                                       float* __restrict__ y) {
  FOR_EACH(k, count / 4) {
    const float4 u = reinterpret_cast<const float4*>(x)[k];
    const float4 v = reinterpret_cast<const float4*>(y)[k];
    reinterpret_cast<float4*>(y)[k] = make_float4(v.x + a * u.x, v.y + a * u.y, v.z + a * u.z, v.w + a * u.w);
  }
}

extern "C" __global__ void dot_floats(unsigned count, const float* x, const float* y, double* total) {
  double sum = 0;
  FOR_EACH(k, count / 4) {
    const float4 u = reinterpret_cast<const float4*>(x)[k];
    const float4 v = reinterpret_cast<const float4*>(y)[k];
    sum += double{u.x} * v.x + double{u.y} * v.y + double{u.z} * v.z + double{u.w} * v.w;
  }
  add_block_sum(sum, total);
}

extern "C" __global__ void dot_doubles(unsigned count, const double* x, const double* y, double* total) {
  double sum = 0;
  FOR_EACH(k, count / 2) {
    const double2 u = reinterpret_cast<const double2*>(x)[k];
    const double2 v = reinterpret_cast<const double2*>(y)[k];
    sum += u.x * v.x + u.y * v.y;
  }
  add_block_sum(sum, total);
}

// Element k of A p, for the five-point stencil with zeros beyond the edges.
__device__ inline double five_point(unsigned size, const double* p, unsigned k) {
  const unsigned i = k / size;
  const unsigned j = k % size;
  const double along = (i > 0 ? p[k - size] : 0.0) + (i < size - 1 ? p[k + size] : 0.0);
  const double across = (j > 0 ? p[k - 1] : 0.0) + (j < size - 1 ? p[k + 1] : 0.0);
  return 4 * p[k] - along - across;
}

// The three sweeps of examples/conjugate-gradients/solver.ts. The first and the last also zero the next sum,
// and the caller swaps rr with rr_next, so no kernel is spent on scalars.
extern "C" __global__ void cg_apply(unsigned size, const double* __restrict__ p, double* __restrict__ q,
                                    double* pq, double* rr_next) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *rr_next = 0;
  double sum = 0;
  FOR_EACH(k, size * size) {
    q[k] = five_point(size, p, k);
    sum += p[k] * q[k];
  }
  add_block_sum(sum, pq);
}

extern "C" __global__ void cg_descend(unsigned size, const double* rr, const double* pq,
                                      const double* __restrict__ p, const double* __restrict__ q,
                                      double* __restrict__ x, double* __restrict__ r, double* rr_next) {
  const double alpha = *rr / *pq;
  double sum = 0;
  FOR_EACH(k, size * size) {
    x[k] += alpha * p[k];
    r[k] -= alpha * q[k];
    sum += r[k] * r[k];
  }
  add_block_sum(sum, rr_next);
}

extern "C" __global__ void cg_turn(unsigned size, const double* rr, const double* rr_next,
                                   const double* __restrict__ r, double* __restrict__ p, double* pq) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *pq = 0;
  const double beta = *rr_next / *rr;
  FOR_EACH(k, size * size) p[k] = r[k] + beta * p[k];
}

#undef FOR_EACH
#endif
