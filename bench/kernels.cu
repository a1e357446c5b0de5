// The kernels of every system: execplace compiles this text with Kernel.compile, and the peers include it.

// One-to-one in either argument, so a wrong value never turns right again, and not commutative, so two
// tasks that swap places give another result. graphs/evaluate.ts does the same on the CPU.
__device__ inline unsigned absorb(unsigned state, unsigned value) {
  const unsigned product = (state ^ value) * 0x9e3779b1u;
  return product ^ (product >> 15);
}

// One task of a graph, for one block with a thread per word. Inputs that the task lacks are null. Without
// `keep` the old output is never read, as write-only access demands.
extern "C" __global__ void mix(unsigned salt, unsigned keep, unsigned* out, const unsigned* a,
                               const unsigned* b, const unsigned* c) {
  const unsigned i = threadIdx.x;
  unsigned state = absorb(keep ? out[i] : i, salt);
  if (a) state = absorb(state, a[i]);
  if (b) state = absorb(state, b[i]);
  if (c) state = absorb(state, c[i]);
  out[i] = state;
}

// Changes every word between an upload and a download, so that one comparison checks both.
extern "C" __global__ void invert(unsigned count, unsigned* words) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) words[i] = ~words[i];
}
