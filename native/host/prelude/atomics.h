// Atomics, for the types that CUDA has them for. A trace shows each as one write.
#pragma once

#include "tracing.h"

namespace execplace::image {

template <class T>
EXECPLACE_UNTRACED T fetchAdd(T* address, T value) {
  report(address, sizeof(T), true);
  return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
}

template <class T, class Change>
EXECPLACE_UNTRACED T fetchUpdate(T* address, Change change) {
  report(address, sizeof(T), true);
  T old;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  T next = change(old);
  while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
    next = change(old);
  }
  return old;
}

}  // namespace execplace::image

// The unused template parameter puts off compiling a body until a kernel calls it, which keeps builds short.
#define EXECPLACE_SCOPES(name, T, parameters, ...) \
  template <int = 0>                               \
  T name parameters {                              \
    return execplace::image::__VA_ARGS__;          \
  }                                                \
  template <int = 0>                               \
  T name##_block parameters {                      \
    return execplace::image::__VA_ARGS__;          \
  }                                                \
  template <int = 0>                               \
  T name##_system parameters {                     \
    return execplace::image::__VA_ARGS__;          \
  }

#define EXECPLACE_UPDATE(name, T, next) \
  EXECPLACE_SCOPES(name, T, (T * address, T value), fetchUpdate(address, [=](T old) -> T { return next; }))

#define EXECPLACE_CAS(T)                                             \
  EXECPLACE_SCOPES(atomicCAS, T, (T * address, T expected, T value), \
                   fetchUpdate(address, [=](T old) -> T { return old == expected ? value : old; }))

#define EXECPLACE_ORDER_AND_BITS(T)                         \
  EXECPLACE_UPDATE(atomicMin, T, value < old ? value : old) \
  EXECPLACE_UPDATE(atomicMax, T, value > old ? value : old) \
  EXECPLACE_UPDATE(atomicAnd, T, (old & value))             \
  EXECPLACE_UPDATE(atomicOr, T, (old | value))              \
  EXECPLACE_UPDATE(atomicXor, T, (old ^ value))

#define EXECPLACE_INTEGER(T)                                                       \
  EXECPLACE_SCOPES(atomicAdd, T, (T * address, T value), fetchAdd(address, value)) \
  EXECPLACE_UPDATE(atomicExch, T, value)                                           \
  EXECPLACE_CAS(T)                                                                 \
  EXECPLACE_ORDER_AND_BITS(T)

EXECPLACE_INTEGER(int)
EXECPLACE_INTEGER(unsigned)
EXECPLACE_INTEGER(unsigned long long)
EXECPLACE_ORDER_AND_BITS(long long)
EXECPLACE_CAS(unsigned short)
EXECPLACE_SCOPES(atomicSub, int, (int* address, int value), fetchAdd(address, int(0U - value)))
EXECPLACE_SCOPES(atomicSub, unsigned, (unsigned* address, unsigned value), fetchAdd(address, 0U - value))
EXECPLACE_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
EXECPLACE_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
EXECPLACE_UPDATE(atomicAdd, float, old + value)
EXECPLACE_UPDATE(atomicAdd, double, old + value)
EXECPLACE_UPDATE(atomicExch, float, value)

#undef EXECPLACE_INTEGER
#undef EXECPLACE_ORDER_AND_BITS
#undef EXECPLACE_CAS
#undef EXECPLACE_UPDATE
#undef EXECPLACE_SCOPES
