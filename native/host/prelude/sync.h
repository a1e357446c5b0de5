// Block barriers, and the shuffles, votes and reductions of a warp.
#pragma once

#include "threads.h"

namespace execplace::image {

inline WaitResult blockBarrier(int predicate) { return wait(Wait::kBlock, 0, predicate != 0); }

template <class T>
union Bits {
  static_assert(sizeof(T) <= sizeof(Word), "a warp function takes a number of at most 64 bits");
  Word word;
  T value;
};

template <class T>
Word toWord(T value) {
  Bits<T> bits{0};
  bits.value = value;
  return bits.word;
}

// A lane that names an absent source keeps its own value.
template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  const WaitResult result = wait(Wait::kWarp, mask, toWord(value));
  return result.members >> source & 1 ? Bits<T>{result.values[source]}.value : value;
}

struct Match {
  unsigned members;
  unsigned matching;
};

inline Match match(unsigned mask, Word brought, Word sought) {
  const WaitResult result = wait(Wait::kWarp, mask, brought);
  unsigned matching = 0;
  for (unsigned i = 0; i < kWarpSize; ++i) matching |= unsigned(result.values[i] == sought) << i;
  return {result.members, matching & result.members};
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const WaitResult result = wait(Wait::kWarp, mask, toWord(value));
  for (unsigned others = result.members & ~(1U << lane()); others != 0; others &= others - 1) {
    value = combine(value, Bits<T>{result.values[__builtin_ctz(others)]}.value);
  }
  return value;
}

}  // namespace execplace::image

inline void __syncthreads() { execplace::image::blockBarrier(0); }
inline int __syncthreads_count(int predicate) { return execplace::image::blockBarrier(predicate).votes; }
inline int __syncthreads_or(int predicate) { return execplace::image::blockBarrier(predicate).votes != 0; }
inline int __syncthreads_and(int predicate) { return execplace::image::blockBarrier(!predicate).votes == 0; }

inline void __syncwarp(unsigned mask = ~0U) {
  execplace::image::wait(execplace::image::Wait::kWarp, mask, 0);
}

// Lanes count as converged when they call from the same line.
inline unsigned __activemask(unsigned line = __builtin_LINE()) {
  return execplace::image::wait(execplace::image::Wait::kConverge, 0, line).members;
}

// Unary plus promotes the narrow integers, as CUDA's overloads do.
template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const unsigned self = execplace::image::lane();
  return execplace::image::shuffle(mask, +value, (self & -width) | (source & (width - 1) & 31));
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned self = execplace::image::lane();
  delta %= warpSize;
  return execplace::image::shuffle(mask, +value, (self & (width - 1)) >= delta ? self - delta : self);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned self = execplace::image::lane();
  const unsigned source = self + delta % warpSize;
  return execplace::image::shuffle(mask, +value, source <= ((self | (width - 1)) & 31) ? source : self);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int laneMask, int width = warpSize) {
  const unsigned self = execplace::image::lane();
  const unsigned source = self ^ (laneMask & 31);
  return execplace::image::shuffle(mask, +value, source <= (self | (width - 1)) ? source : self);
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return execplace::image::match(mask, predicate != 0, 1).matching;
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const auto word = execplace::image::toWord(value);
  return execplace::image::match(mask, word, word).matching;
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* allMatch) {
  const auto word = execplace::image::toWord(value);
  const auto found = execplace::image::match(mask, word, word);
  *allMatch = found.matching == found.members;
  return *allMatch ? mask : 0;
}

inline int __uni_sync(unsigned mask, int predicate) {
  int uniform;
  __match_all_sync(mask, predicate != 0, &uniform);
  return uniform;
}

#define EXECPLACE_REDUCE(name, combined)                                                    \
  template <class T>                                                                        \
  auto name(unsigned mask, T value) {                                                       \
    static_assert(sizeof(value | 0) == 4, "a warp reduction takes a 32-bit integer");       \
    return execplace::image::reduce(mask, +value, [](auto a, auto b) { return combined; }); \
  }
EXECPLACE_REDUCE(__reduce_add_sync, unsigned(a) + unsigned(b))
EXECPLACE_REDUCE(__reduce_min_sync, a < b ? a : b)
EXECPLACE_REDUCE(__reduce_max_sync, a > b ? a : b)
EXECPLACE_REDUCE(__reduce_and_sync, (a & b))
EXECPLACE_REDUCE(__reduce_or_sync, (a | b))
EXECPLACE_REDUCE(__reduce_xor_sync, (a ^ b))
#undef EXECPLACE_REDUCE
