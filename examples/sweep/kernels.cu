// The urgent request: for each of a batch of vectors, find the nearest of a catalogue by Hamming distance.
constexpr int kWords = 8;  // a code has one bit for each of 256 dimensions
constexpr int kIndexBits = 20;

// A thread for each word of each query's code.
extern "C" __global__ void binarize(const float* vectors, unsigned* codes) {
  const int word = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned bits = 0;
  for (int bit = 0; bit < 32; ++bit) bits |= (vectors[32 * word + bit] > 0 ? 1u : 0u) << bit;
  codes[word] = bits;
}

// A block for each slice of the catalogue, and a thread for each query. The more SMs, the sooner it is done.
// A match is the distance above the entry's index, so the least match is the nearest entry.
extern "C" __global__ void search(const unsigned* __restrict__ codes, const uint4* __restrict__ catalogue,
                                  int sliceLength, unsigned* matches) {
  unsigned code[kWords];
  for (int word = 0; word < kWords; ++word) code[word] = codes[kWords * threadIdx.x + word];

  unsigned best = ~0u;
#pragma unroll 4
  for (int offset = 0; offset < sliceLength; ++offset) {
    const unsigned entry = blockIdx.x * sliceLength + offset;
    const uint4 low = catalogue[2 * entry];
    const uint4 high = catalogue[2 * entry + 1];
    const unsigned distance = __popc(code[0] ^ low.x) + __popc(code[1] ^ low.y) + __popc(code[2] ^ low.z) +
                              __popc(code[3] ^ low.w) + __popc(code[4] ^ high.x) + __popc(code[5] ^ high.y) +
                              __popc(code[6] ^ high.z) + __popc(code[7] ^ high.w);
    best = min(best, distance << kIndexBits | entry);
  }
  matches[threadIdx.x * gridDim.x + blockIdx.x] = best;
}

// A warp for each query.
extern "C" __global__ void pick(const unsigned* matches, int slices, unsigned* nearest) {
  unsigned best = ~0u;
  for (int slice = threadIdx.x; slice < slices; slice += 32) {
    best = min(best, matches[blockIdx.x * slices + slice]);
  }
  for (int reach = 16; reach > 0; reach /= 2) best = min(best, __shfl_xor_sync(~0u, best, reach));
  if (threadIdx.x == 0) nearest[blockIdx.x] = best % (1u << kIndexBits);
}

// The bulk item: each thread hashes its key many times over. Its blocks are long, and priority
// cannot take an SM from a block that is running.
extern "C" __global__ void stretch(int rounds, unsigned* digests) {
  const unsigned key = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned digest = key;
  for (int round = 0; round < rounds; ++round) digest = (digest ^ digest >> 15) * 0x2c1b3c6du + key;
  digests[key] = digest;
}
