// Every kernel counts itself, so that a lost or doubled one shows.

__device__ unsigned long long now() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

// Each block keeps its place on an SM for that long.
extern "C" __global__ void spin(unsigned nanoseconds, unsigned* count, unsigned char* scratch) {
  if (threadIdx.x == 0) {
    for (const unsigned long long start = now(); now() - start < nanoseconds;) continue;
    if (blockIdx.x == 0) ++*count;
    if (blockIdx.x == 0 && scratch) *scratch = 1;
  }
  __syncthreads();
}

// Copies the second half of a buffer onto the first, but for the count that it starts with.
extern "C" __global__ void sweep(unsigned halfQuads, uint4* quads) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < halfQuads; i += gridDim.x * blockDim.x) {
    if (i > 0) quads[i] = quads[halfQuads + i];
    if (i == 0) ++quads[0].x;
  }
}
