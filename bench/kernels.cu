// The kernels of every system: execplace and CuPy compile this text, and the other peers include it.

// One-to-one in either argument, so a wrong value never turns right again, and not commutative, so two
// tasks that swap places give another result. graphs/evaluate.ts does the same on the CPU.
__device__ inline unsigned absorb(unsigned state, unsigned value) {
  const unsigned product = (state ^ value) * 0x9e3779b1u;
  return product ^ (product >> 15);
}

// Inputs that the task lacks are null. Without `keep` the old output is never read, as write-only access
// demands.
__device__ inline void mix_word(unsigned i, unsigned salt, unsigned keep, unsigned* out, const unsigned* a,
                                const unsigned* b, const unsigned* c) {
  unsigned state = absorb(keep ? out[i] : i, salt);
  if (a) state = absorb(state, a[i]);
  if (b) state = absorb(state, b[i]);
  if (c) state = absorb(state, c[i]);
  out[i] = state;
}

// One task of a graph, for one block with a thread per word.
extern "C" __global__ void mix(unsigned salt, unsigned keep, unsigned* out, const unsigned* a,
                               const unsigned* b, const unsigned* c) {
  mix_word(threadIdx.x, salt, keep, out, a, b, c);
}

// The same result from a grid of any size, in which every thread first computes for `salt` iterations. That
// is arithmetic, not a wait on the clock, so two such kernels cannot hide in each other's time.
extern "C" __global__ void mix_slowly(unsigned salt, unsigned keep, unsigned* out, const unsigned* a,
                                      const unsigned* b, const unsigned* c) {
  unsigned state = threadIdx.x + 1;
  for (unsigned i = 0; i < salt; ++i) state = absorb(state, 0);
  // Only zero leads to zero, but the compiler cannot tell, so it keeps the loop.
  if (state == 0) out[0] = 0;
  if (blockIdx.x == 0 && threadIdx.x < 32) mix_word(threadIdx.x, salt, keep, out, a, b, c);
}

// Changes every word between an upload and a download, so that one comparison checks both.
extern "C" __global__ void invert(unsigned count, unsigned* words) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) words[i] = ~words[i];
}

// A sine mode on a square plate. Both heat kernels take a thread for each cell, and no more.
extern "C" __global__ void heat_start(int size, double wavenumber, float* to) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  to[y * size + x] = static_cast<float>(sin(wavenumber * (x + 1)) * sin(wavenumber * (y + 1)));
}

// One 5-point Jacobi step, with a diffusion number of 1/8. Beyond the edges the temperature is zero.
extern "C" __global__ void heat_step(int size, const float* from, float* to) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = y * size + x;
  const float across = (x > 0 ? from[i - 1] : 0.0f) + (x < size - 1 ? from[i + 1] : 0.0f);
  const float along = (y > 0 ? from[i - size] : 0.0f) + (y < size - 1 ? from[i + size] : 0.0f);
  to[i] = 0.5f * from[i] + 0.125f * (across + along);
}
