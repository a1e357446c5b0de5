// The kernel of the choice section: arithmetic in every thread, and then each block reports.
extern "C" __global__ void labour(unsigned iterations, unsigned* blocks_done) {
  unsigned state = threadIdx.x + 1;
  for (unsigned i = 0; i < iterations; ++i) {
    state *= 0x9e3779b1u;
    state ^= state >> 15;
  }
  // Only zero leads to zero, but the compiler cannot tell, so it keeps the loop in every thread.
  if (threadIdx.x == 0 || state == 0) atomicAdd(blocks_done, 1u);
}
