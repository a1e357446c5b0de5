#pragma once
// NVRTC defines size_t, ptrdiff_t and NULL in every program.
#if __has_include(<cuda/std/cstddef>)
#include <cuda/std/cstddef>
#endif

// Unlike libcu++'s, this one is a constant expression.
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
