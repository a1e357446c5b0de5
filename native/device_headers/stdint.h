#pragma once
#include <limits.h>

#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cstdint>
#else
// The types are those that libcu++ chooses, so a kernel means the same with it and without it.
#define EXECPLACE_INTEGERS(bits, type)                                        \
  typedef signed type int##bits##_t, int_least##bits##_t, int_fast##bits##_t; \
  typedef unsigned type uint##bits##_t, uint_least##bits##_t, uint_fast##bits##_t;
EXECPLACE_INTEGERS(8, char)
EXECPLACE_INTEGERS(16, short)
EXECPLACE_INTEGERS(32, int)
EXECPLACE_INTEGERS(64, long long)
#undef EXECPLACE_INTEGERS
typedef int64_t intptr_t, intmax_t;
typedef uint64_t uintptr_t, uintmax_t;

#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#endif

#ifndef SIZE_MAX
#define SIZE_MAX UINT64_MAX
#endif
