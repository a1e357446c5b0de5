// Integer, conversion and fast-math intrinsics. The fast forms are as exact here as the plain ones.
#pragma once

#include "math.h"

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}
inline unsigned long long __brevll(unsigned long long x) { return 1ULL * __brev(x) << 32 | __brev(x >> 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const unsigned long long bytes = 1ULL * high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (1ULL * high << 32 | low) << min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (1ULL * high << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mul24(int x, int y) { return 1LL * (int(1U * x << 8) >> 8) * (int(1U * y << 8) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return 1LL * x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return 1ULL * x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128_t(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return __uint128_t(x) * y >> 64;
}
inline int __hadd(int x, int y) { return (0LL + x + y) >> 1; }
inline int __rhadd(int x, int y) { return (1LL + x + y) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (0ULL + x + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (1ULL + x + y) >> 1; }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + max(x, y) - min(x, y); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + max(x, y) - min(x, y); }

#define EXECPLACE_REINTERPRET(name, To, From) \
  inline To name(From x) { return __builtin_bit_cast(To, x); }
EXECPLACE_REINTERPRET(__float_as_int, int, float)
EXECPLACE_REINTERPRET(__float_as_uint, unsigned, float)
EXECPLACE_REINTERPRET(__int_as_float, float, int)
EXECPLACE_REINTERPRET(__uint_as_float, float, unsigned)
EXECPLACE_REINTERPRET(__double_as_longlong, long long, double)
EXECPLACE_REINTERPRET(__longlong_as_double, double, long long)
#undef EXECPLACE_REINTERPRET

inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(1ULL * unsigned(high) << 32 | unsigned(low));
}

namespace execplace::image {

// A GPU clamps where a C++ cast is undefined. A NaN gives 0 from a float to 32 bits, else the top bit alone.
template <class Integer, class Real>
Integer saturate(Real whole) {
  constexpr Integer topBit = Integer(1ULL << (8 * sizeof(Integer) - 1));
  constexpr Integer lowest = topBit < 0 ? topBit : 0;
  constexpr Integer highest = ~lowest;
  if (whole != whole) return sizeof(Integer) == 4 && sizeof(Real) == 4 ? 0 : topBit;
  return whole <= Real(lowest) ? lowest : whole >= Real(highest) ? highest : Integer(whole);
}

}  // namespace execplace::image

#define EXECPLACE_ROUND(name, Integer, Real, rounding) \
  inline Integer name(Real x) { return execplace::image::saturate<Integer>(rounding(x)); }

#define EXECPLACE_CONVERT(Real, integer, Integer)                  \
  EXECPLACE_ROUND(__##Real##2##integer##_rn, Integer, Real, rint)  \
  EXECPLACE_ROUND(__##Real##2##integer##_rz, Integer, Real, trunc) \
  EXECPLACE_ROUND(__##Real##2##integer##_ru, Integer, Real, ceil)  \
  EXECPLACE_ROUND(__##Real##2##integer##_rd, Integer, Real, floor) \
  inline Real __##integer##2##Real##_rn(Integer x) { return Real(x); }
EXECPLACE_CONVERT(float, int, int)
EXECPLACE_CONVERT(float, uint, unsigned)
EXECPLACE_CONVERT(float, ll, long long)
EXECPLACE_CONVERT(float, ull, unsigned long long)
EXECPLACE_CONVERT(double, int, int)
EXECPLACE_CONVERT(double, uint, unsigned)
EXECPLACE_CONVERT(double, ll, long long)
EXECPLACE_CONVERT(double, ull, unsigned long long)
#undef EXECPLACE_CONVERT
#undef EXECPLACE_ROUND

inline float __double2float_rn(double x) { return float(x); }

#define EXECPLACE_ARITHMETIC(prefix, Real)                     \
  inline Real prefix##add_rn(Real x, Real y) { return x + y; } \
  inline Real prefix##sub_rn(Real x, Real y) { return x - y; } \
  inline Real prefix##mul_rn(Real x, Real y) { return x * y; } \
  inline Real prefix##div_rn(Real x, Real y) { return x / y; } \
  inline Real prefix##rcp_rn(Real x) { return 1 / x; }         \
  inline Real prefix##sqrt_rn(Real x) { return sqrt(x); }
EXECPLACE_ARITHMETIC(__f, float)
EXECPLACE_ARITHMETIC(__d, double)
#undef EXECPLACE_ARITHMETIC

inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
