// The kernels of the streaming section. `first` is the index of a chunk's first word in the whole working
// set.

// It differs from word to word and from version to version, so a stale, shifted or foreign copy cannot pass.
__device__ inline unsigned word_at(unsigned index, unsigned version) { return index * 0x9e3779b1u + version; }

#define FOR_EACH_WORD(i, count) \
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)

extern "C" __global__ void start_chunk(unsigned count, unsigned first, unsigned* words) {
  FOR_EACH_WORD(i, count) words[i] = word_at(first + i, 0);
}

// Counts the words that are right, not those that are wrong, so that a launch that is lost shows too.
extern "C" __global__ void read_chunk(unsigned count, unsigned first, unsigned version, const unsigned* words,
                                      unsigned* tallies) {
  unsigned right = 0;
  FOR_EACH_WORD(i, count) right += words[i] == word_at(first + i, version);
  atomicAdd(&tallies[first / count], right);
}

// The same, and takes each word to its next version.
extern "C" __global__ void update_chunk(unsigned count, unsigned first, unsigned version, unsigned* words,
                                        unsigned* tallies) {
  unsigned right = 0;
  FOR_EACH_WORD(i, count) right += words[i]++ == word_at(first + i, version);
  atomicAdd(&tallies[first / count], right);
}
