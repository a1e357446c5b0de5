// Copies, cache-hinted loads and stores, and fences.
#pragma once

#include "tracing.h"

namespace execplace::image {

EXECPLACE_UNTRACED inline void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// Keeps the compiler from moving or reusing an access. That is enough within a block: it has one CPU thread.
inline void compilerFence() { __asm__ volatile("" ::: "memory"); }

// Keeps a parameter out of template deduction, so that it converts as it would for CUDA's overloads.
template <class T>
using Converted = typename std::remove_reference<T>::type;

}  // namespace execplace::image

inline void* memcpy(void* to, const void* from, size_t bytes) {
  return execplace::image::copyBytes(to, from, bytes);
}
inline void* memset(void* to, int value, size_t bytes) {
  return execplace::image::fillBytes(to, value, bytes);
}

inline void __threadfence_block() { execplace::image::compilerFence(); }
inline void __threadfence() { execplace::image::fence(); }
inline void __threadfence_system() { execplace::image::fence(); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

#define EXECPLACE_HINTED_LOAD(name)    \
  template <class T>                   \
  T name(const T* address) {           \
    execplace::image::compilerFence(); \
    return *address;                   \
  }
EXECPLACE_HINTED_LOAD(__ldca)
EXECPLACE_HINTED_LOAD(__ldcg)
EXECPLACE_HINTED_LOAD(__ldcs)
EXECPLACE_HINTED_LOAD(__ldcv)
EXECPLACE_HINTED_LOAD(__ldlu)
#undef EXECPLACE_HINTED_LOAD

#define EXECPLACE_HINTED_STORE(name)                            \
  template <class T>                                            \
  void name(T* address, execplace::image::Converted<T> value) { \
    *address = value;                                           \
    execplace::image::compilerFence();                          \
  }
EXECPLACE_HINTED_STORE(__stcg)
EXECPLACE_HINTED_STORE(__stcs)
EXECPLACE_HINTED_STORE(__stwb)
EXECPLACE_HINTED_STORE(__stwt)
#undef EXECPLACE_HINTED_STORE
