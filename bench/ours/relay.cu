// The kernel of the pipelines section. Every word of the input counts towards the output, and every word of
// the output is written. One size divides the other.
extern "C" __global__ void relay(unsigned in_words, unsigned out_words, unsigned iterations,
                                 const unsigned* in, unsigned* out) {
  unsigned state = threadIdx.x + 1;
  for (unsigned i = 0; i < iterations; ++i) {
    state *= 0x9e3779b1u;
    state ^= state >> 15;
  }
  // Only zero leads to zero, but the compiler cannot tell, so it keeps the loop.
  if (state == 0) return;

  for (unsigned j = blockIdx.x * blockDim.x + threadIdx.x; j < out_words; j += gridDim.x * blockDim.x) {
    unsigned sum = j;
#pragma unroll 8
    for (unsigned i = j % in_words; i < in_words; i += out_words) sum += in[i];
    out[j] = sum;
  }
}
