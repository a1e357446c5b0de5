#pragma once

#include "limits.h"

#define EXECPLACE_INTEGERS(name, Signed, Unsigned) \
  using name##_t = Signed;                         \
  using u##name##_t = Unsigned;                    \
  namespace std {                                  \
  using ::name##_t, ::u##name##_t;                 \
  }
#define EXECPLACE_WIDTH(bits, Base)                               \
  EXECPLACE_INTEGERS(int##bits, signed Base, unsigned Base)       \
  EXECPLACE_INTEGERS(int_least##bits, signed Base, unsigned Base) \
  EXECPLACE_INTEGERS(int_fast##bits, signed Base, unsigned Base)
EXECPLACE_WIDTH(8, char)
EXECPLACE_WIDTH(16, short)
EXECPLACE_WIDTH(32, int)
// As under NVRTC, these are `long long`, which the atomics take.
EXECPLACE_WIDTH(64, long long)
EXECPLACE_INTEGERS(intmax, long long, unsigned long long)
EXECPLACE_INTEGERS(intptr, long long, unsigned long long)
#undef EXECPLACE_WIDTH
#undef EXECPLACE_INTEGERS

#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 0x7fffffffffffffffLL
#define UINT64_MAX 0xffffffffffffffffULL
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define PTRDIFF_MAX __PTRDIFF_MAX__
#define SIZE_MAX __SIZE_MAX__

#define INT8_C(x) x
#define UINT8_C(x) x
#define INT16_C(x) x
#define UINT16_C(x) x
#define INT32_C(x) x
#define UINT32_C(x) x##U
#define INT64_C(x) x##LL
#define UINT64_C(x) x##ULL
