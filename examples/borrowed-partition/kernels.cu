// execplace, CuPy and cuda.core each compile this for themselves.

__device__ void mark_sm(unsigned char* seen) {
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  if (threadIdx.x == 0) seen[sm] = 1;
}

// Both series below have this many terms, which makes their time depend on the SMs and not on memory.
constexpr int kTerms = 256;

// A sawtooth wave, from its Fourier series.
extern "C" __global__ void synthesize(float* x, unsigned char* seen) {
  mark_sm(seen);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float phase = (i % 1021) / 1021.0f;
  float sum = 0;
  for (int k = 1; k <= kTerms; ++k) sum += sinpif(k * phase) / k;
  x[i] = sum;
}

// y as the sum of shifted sigmoids, which is a smooth ReLU.
extern "C" __global__ void rectify(float* y, unsigned char* seen) {
  mark_sm(seen);
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = y[i];
  float sum = 0;
  for (int k = 0; k < kTerms; ++k) sum += 1 / (1 + expf(0.5f + k % 64 - value));
  y[i] = sum / (kTerms / 64);
}

extern "C" __global__ void survey(unsigned char* seen) {
  mark_sm(seen);
  __nanosleep(20000);
}
