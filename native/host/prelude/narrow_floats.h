// The 16-bit floats and their pairs, which cuda_fp16.h and cuda_bf16.h name. Each operation is done in double
// and rounded once. Functions are friends, so that only those which a kernel calls are compiled.
#pragma once

#include "atomics.h"
#include "intrinsics.h"

namespace execplace::image {

template <int kFractionBits>
struct Encoding16 {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr unsigned kHiddenBit = 1U << kFractionBits;
  static constexpr unsigned kInfinity = 0x8000 - kHiddenBit;

  // `rounding` is rint, trunc, ceil or floor.
  static unsigned short encode(double x, double (*rounding)(double)) {
    if (x != x) return 0x7fff;
    const unsigned sign = signbit(x) ? 0x8000 : 0;
    if (isinf(x)) return sign | kInfinity;
    const int exponent = max(ilogb(x), 1 - kBias);
    // The significand's hidden bit, and any carry out of it, add to the exponent's field.
    const unsigned significand = fabs(rounding(scalbn(x, kFractionBits - exponent)));
    const unsigned magnitude = (exponent + kBias - 1) * kHiddenBit + significand;
    const bool mayRoundAway = rounding(copysign(0.75, x)) != 0;
    return sign | min(magnitude, mayRoundAway ? kInfinity : kInfinity - 1);
  }

  static float decode(unsigned short bits) {
    const unsigned magnitude = bits & 0x7fff;
    if (magnitude > kInfinity) return __builtin_nanf("");
    const int field = max(int(magnitude / kHiddenBit), 1);
    const float significand = magnitude - (field - 1) * kHiddenBit;
    const float size =
        magnitude == kInfinity ? __builtin_inff() : scalbnf(significand, field - kBias - kFractionBits);
    return bits >> 15 ? -size : size;
  }
};

template <int kFractionBits>
struct NarrowBits {
  unsigned short x;
};

template <int kFractionBits>
struct alignas(4) NarrowPairBits {
  unsigned short x, y;
};

// X(the function for one number, that for a pair, the result)
#define EXECPLACE_OF_ONE(X)               \
  X(operator+, operator+, x)              \
  X(operator-, operator-, -x)             \
  X(__hneg, __hneg2, -x)                  \
  X(__habs, __habs2, fabs(x))             \
  X(hceil, h2ceil, ceil(x))               \
  X(hcos, h2cos, cos(x))                  \
  X(hexp, h2exp, exp(x))                  \
  X(hexp10, h2exp10, exp10(x))            \
  X(hexp2, h2exp2, exp2(x))               \
  X(hfloor, h2floor, floor(x))            \
  X(hlog, h2log, log(x))                  \
  X(hlog10, h2log10, log10(x))            \
  X(hlog2, h2log2, log2(x))               \
  X(hrcp, h2rcp, 1 / x)                   \
  X(hrint, h2rint, rint(x))               \
  X(hrsqrt, h2rsqrt, rsqrt(x))            \
  X(hsin, h2sin, sin(x))                  \
  X(hsqrt, h2sqrt, sqrt(x))               \
  X(htanh, h2tanh, tanh(x))               \
  X(htanh_approx, h2tanh_approx, tanh(x)) \
  X(htrunc, h2trunc, trunc(x))

#define EXECPLACE_OF_TWO(X)                                             \
  X(operator+, operator+, x + y)                                        \
  X(operator-, operator-, x - y)                                        \
  X(operator*, operator*, (x * y))                                      \
  X(operator/, operator/, x / y)                                        \
  X(__hadd, __hadd2, x + y)                                             \
  X(__hsub, __hsub2, x - y)                                             \
  X(__hmul, __hmul2, (x * y))                                           \
  X(__hdiv, __h2div, x / y)                                             \
  X(__hadd_rn, __hadd2_rn, x + y)                                       \
  X(__hsub_rn, __hsub2_rn, x - y)                                       \
  X(__hmul_rn, __hmul2_rn, (x * y))                                     \
  X(__hadd_sat, __hadd2_sat, __saturatef(x + y))                        \
  X(__hsub_sat, __hsub2_sat, __saturatef(x - y))                        \
  X(__hmul_sat, __hmul2_sat, __saturatef((x * y)))                      \
  X(__hmax, __hmax2, greatest(x, y))                                    \
  X(__hmin, __hmin2, -greatest(-x, -y))                                 \
  X(__hmax_nan, __hmax2_nan, x != x || y != y ? x + y : greatest(x, y)) \
  X(__hmin_nan, __hmin2_nan, x != x || y != y ? x + y : -greatest(-x, -y))

#define EXECPLACE_OF_THREE(X)                           \
  X(__hfma, __hfma2, fma(x, y, z))                      \
  X(__hfma_sat, __hfma2_sat, __saturatef(fma(x, y, z))) \
  X(__hfma_relu, __hfma2_relu, fma(x, y, z) <= 0 ? 0 : fma(x, y, z))

// X(the operator, its name)
#define EXECPLACE_COMPARISONS(X) X(==, eq) X(<, lt) X(<=, le) X(>, gt) X(>=, ge) X(!=, ne)

#define EXECPLACE_ASSIGNMENTS(Self)                                     \
  friend Self& operator+=(Self& a, Self b) { return a = a + b; }        \
  friend Self& operator-=(Self& a, Self b) { return a = a - b; }        \
  friend Self& operator*=(Self& a, Self b) { return a = a * b; }        \
  friend Self& operator/=(Self& a, Self b) { return a = a / b; }        \
  friend Self atomicAdd(Self* address, Self value) {                    \
    return fetchUpdate(address, [=](Self old) { return old + value; }); \
  }

// A NaN loses, and +0 is greater than -0.
inline double greatest(double x, double y) { return x == y && signbit(x) ? y : x == y ? x : max(x, y); }

template <int kFractionBits>
class Narrow {
 public:
  using Bits = NarrowBits<kFractionBits>;

  Narrow() = default;
  constexpr Narrow(Bits bits) : bits_(bits.x) {}
  Narrow(double x) : bits_(Encoding16<kFractionBits>::encode(x, rint)) {}
  static Narrow rounded(double x, double (*rounding)(double)) {
    return Bits{Encoding16<kFractionBits>::encode(x, rounding)};
  }

  // As on a GPU, a volatile number is loaded and stored through its bits.
  void operator=(Bits bits) volatile { bits_ = bits.x; }
  operator Bits() const volatile { return {bits_}; }
  operator float() const { return Encoding16<kFractionBits>::decode(bits_); }

#define EXECPLACE_DEFINE(name, pairName, result) \
  friend Narrow name(Narrow a) {                 \
    const double x = a;                          \
    return result;                               \
  }
  EXECPLACE_OF_ONE(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

#define EXECPLACE_DEFINE(name, pairName, result) \
  friend Narrow name(Narrow a, Narrow b) {       \
    const double x = a, y = b;                   \
    return result;                               \
  }
  EXECPLACE_OF_TWO(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

#define EXECPLACE_DEFINE(name, pairName, result)     \
  friend Narrow name(Narrow a, Narrow b, Narrow c) { \
    const double x = a, y = b, z = c;                \
    return result;                                   \
  }
  EXECPLACE_OF_THREE(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

// With a NaN, a named comparison is false unless its name ends in `u`, for unordered.
#define EXECPLACE_DEFINE(sign, name)                                                             \
  friend bool operator sign(Narrow a, Narrow b) { return float(a) sign float(b); }               \
  friend bool __h##name(Narrow a, Narrow b) { return !__hisnan(a) && !__hisnan(b) && a sign b; } \
  friend bool __h##name##u(Narrow a, Narrow b) { return __hisnan(a) || __hisnan(b) || a sign b; }
  EXECPLACE_COMPARISONS(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

  EXECPLACE_ASSIGNMENTS(Narrow)
  friend Narrow& operator++(Narrow& a) { return a += Narrow(1); }
  friend Narrow& operator--(Narrow& a) { return a -= Narrow(1); }
  friend Narrow operator++(Narrow& a, int) {
    const Narrow old = a;
    return ++a, old;
  }
  friend Narrow operator--(Narrow& a, int) {
    const Narrow old = a;
    return --a, old;
  }
  friend bool __hisnan(Narrow a) { return isnan(float(a)); }
  friend int __hisinf(Narrow a) { return __builtin_isinf_sign(float(a)); }

 private:
  unsigned short bits_;
};

template <int kFractionBits>
struct alignas(4) NarrowPair {
  using Element = Narrow<kFractionBits>;
  using Bits = NarrowPairBits<kFractionBits>;

  Element x, y;

  NarrowPair() = default;
  constexpr NarrowPair(Element low, Element high) : x(low), y(high) {}
  NarrowPair(Bits bits) : NarrowPair(__builtin_bit_cast(NarrowPair, bits)) {}
  operator Bits() const { return __builtin_bit_cast(Bits, *this); }

#define EXECPLACE_DEFINE(name, pairName, result) \
  friend NarrowPair pairName(NarrowPair a) { return {name(a.x), name(a.y)}; }
  EXECPLACE_OF_ONE(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

#define EXECPLACE_DEFINE(name, pairName, result) \
  friend NarrowPair pairName(NarrowPair a, NarrowPair b) { return {name(a.x, b.x), name(a.y, b.y)}; }
  EXECPLACE_OF_TWO(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

#define EXECPLACE_DEFINE(name, pairName, result)                         \
  friend NarrowPair pairName(NarrowPair a, NarrowPair b, NarrowPair c) { \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                   \
  }
  EXECPLACE_OF_THREE(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE

#define EXECPLACE_COMPARE(name)                                               \
  friend NarrowPair __h##name##2(NarrowPair a, NarrowPair b) {                \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                        \
  }                                                                           \
  friend unsigned __h##name##2_mask(NarrowPair a, NarrowPair b) {             \
    return 0xffffU * __h##name(a.x, b.x) | 0xffff0000U * __h##name(a.y, b.y); \
  }                                                                           \
  friend bool __hb##name##2(NarrowPair a, NarrowPair b) { return __h##name##2_mask(a, b) == ~0U; }
#define EXECPLACE_DEFINE(sign, name)                                                             \
  friend bool operator sign(NarrowPair a, NarrowPair b) { return a.x sign b.x && a.y sign b.y; } \
  EXECPLACE_COMPARE(name) EXECPLACE_COMPARE(name##u)
  EXECPLACE_COMPARISONS(EXECPLACE_DEFINE)
#undef EXECPLACE_DEFINE
#undef EXECPLACE_COMPARE

  EXECPLACE_ASSIGNMENTS(NarrowPair)
  friend NarrowPair __hisnan2(NarrowPair a) { return {__hisnan(a.x), __hisnan(a.y)}; }
  friend NarrowPair __hcmadd(NarrowPair a, NarrowPair b, NarrowPair c) {
    return {__hfma(-a.y, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
  }
  friend NarrowPair __lowhigh2highlow(NarrowPair a) { return {a.y, a.x}; }
  friend float __low2float(NarrowPair a) { return a.x; }
  friend float __high2float(NarrowPair a) { return a.y; }
};

#undef EXECPLACE_ASSIGNMENTS
#undef EXECPLACE_COMPARISONS
#undef EXECPLACE_OF_THREE
#undef EXECPLACE_OF_TWO
#undef EXECPLACE_OF_ONE

// saturate() gives 0 for a NaN only at 32 bits. From a 16-bit float, a GPU does so at fewer bits too.
template <class Integer>
Integer saturateNarrow(float whole) {
  return sizeof(Integer) < 4 && whole != whole ? 0 : saturate<Integer>(whole);
}

}  // namespace execplace::image

#define EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, integer, Integer)               \
  inline One __##integer##2##word##_##mode(Integer x) { return One::rounded(x, rounding); } \
  inline Integer __##word##2##integer##_##mode(One x) {                                     \
    return execplace::image::saturateNarrow<Integer>(rounding(float(x)));                   \
  }

#define EXECPLACE_NARROW_ROUNDING(word, One, mode, rounding)                        \
  inline One __float2##word##_##mode(float x) { return One::rounded(x, rounding); } \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, short, short)                 \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, ushort, unsigned short)       \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, int, int)                     \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, uint, unsigned)               \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, ll, long long)                \
  EXECPLACE_NARROW_INTEGER(word, One, mode, rounding, ull, unsigned long long)

// The functions that have a type's `word` in their names: half or bfloat16.
#define EXECPLACE_NARROW_CONVERSIONS(word, One, Pair)                                                       \
  EXECPLACE_NARROW_ROUNDING(word, One, rn, rint)                                                            \
  EXECPLACE_NARROW_ROUNDING(word, One, rz, trunc)                                                           \
  EXECPLACE_NARROW_ROUNDING(word, One, ru, ceil)                                                            \
  EXECPLACE_NARROW_ROUNDING(word, One, rd, floor)                                                           \
  inline One __float2##word(float x) { return x; }                                                          \
  inline One __double2##word(double x) { return x; }                                                        \
  inline float __##word##2float(One x) { return x; }                                                        \
  inline signed char __##word##2char_rz(One x) { return execplace::image::saturateNarrow<signed char>(x); } \
  inline unsigned char __##word##2uchar_rz(One x) {                                                         \
    return execplace::image::saturateNarrow<unsigned char>(x);                                              \
  }                                                                                                         \
  inline short __##word##_as_short(One x) { return __builtin_bit_cast(short, x); }                          \
  inline unsigned short __##word##_as_ushort(One x) { return __builtin_bit_cast(short, x); }                \
  inline One __short_as_##word(short x) { return __builtin_bit_cast(One, x); }                              \
  inline One __ushort_as_##word(unsigned short x) { return __builtin_bit_cast(One, x); }                    \
  inline Pair make_##word##2(One low, One high) { return {low, high}; }                                     \
  inline Pair __halves2##word##2(One low, One high) { return {low, high}; }                                 \
  inline Pair __##word##2##word##2(One x) { return {x, x}; }                                                \
  inline Pair __float2##word##2_rn(float x) { return {x, x}; }                                              \
  inline Pair __floats2##word##2_rn(float low, float high) { return {low, high}; }                          \
  inline Pair __float22##word##2_rn(float2 a) { return {a.x, a.y}; }                                        \
  inline float2 __##word##22float2(Pair a) { return {a.x, a.y}; }                                           \
  inline One __low2##word(Pair a) { return a.x; }                                                           \
  inline One __high2##word(Pair a) { return a.y; }                                                          \
  inline Pair __low2##word##2(Pair a) { return {a.x, a.x}; }                                                \
  inline Pair __high2##word##2(Pair a) { return {a.y, a.y}; }                                               \
  inline Pair __lows2##word##2(Pair a, Pair b) { return {a.x, b.x}; }                                       \
  inline Pair __highs2##word##2(Pair a, Pair b) { return {a.y, b.y}; }
