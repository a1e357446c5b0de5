// CUDA's math library, on the C library's. Results may differ from a GPU's in the last bits.
#pragma once

#define EXECPLACE_UNARY(name)               \
  extern "C" double name(double) noexcept;  \
  extern "C" float name##f(float) noexcept; \
  inline float name(float x) { return name##f(x); }
EXECPLACE_UNARY(acos)
EXECPLACE_UNARY(acosh)
EXECPLACE_UNARY(asin)
EXECPLACE_UNARY(asinh)
EXECPLACE_UNARY(atan)
EXECPLACE_UNARY(atanh)
EXECPLACE_UNARY(cbrt)
EXECPLACE_UNARY(ceil)
EXECPLACE_UNARY(cos)
EXECPLACE_UNARY(cosh)
EXECPLACE_UNARY(erf)
EXECPLACE_UNARY(erfc)
EXECPLACE_UNARY(exp)
EXECPLACE_UNARY(exp10)
EXECPLACE_UNARY(exp2)
EXECPLACE_UNARY(expm1)
EXECPLACE_UNARY(fabs)
EXECPLACE_UNARY(floor)
EXECPLACE_UNARY(lgamma)
EXECPLACE_UNARY(log)
EXECPLACE_UNARY(log10)
EXECPLACE_UNARY(log1p)
EXECPLACE_UNARY(log2)
EXECPLACE_UNARY(logb)
EXECPLACE_UNARY(nearbyint)
EXECPLACE_UNARY(rint)
EXECPLACE_UNARY(round)
EXECPLACE_UNARY(sin)
EXECPLACE_UNARY(sinh)
EXECPLACE_UNARY(sqrt)
EXECPLACE_UNARY(tan)
EXECPLACE_UNARY(tanh)
EXECPLACE_UNARY(tgamma)
EXECPLACE_UNARY(trunc)
#undef EXECPLACE_UNARY

namespace execplace::image {
float realFor(float);
template <class Number, class = decltype(Number() * 1.0)>
double realFor(Number);
}  // namespace execplace::image

// The template takes mixed arguments, such as pow(x, 2), which would be ambiguous without it.
#define EXECPLACE_BINARY(name)                                                             \
  extern "C" double name(double, double) noexcept;                                         \
  extern "C" float name##f(float, float) noexcept;                                         \
  inline float name(float x, float y) { return name##f(x, y); }                            \
  template <class X, class Y, class Real = decltype(execplace::image::realFor(X() * Y())), \
            int = sizeof(double(X()) + double(Y()))>                                       \
  Real name(X x, Y y) {                                                                    \
    return name(Real(x), Real(y));                                                         \
  }
EXECPLACE_BINARY(atan2)
EXECPLACE_BINARY(copysign)
EXECPLACE_BINARY(fdim)
EXECPLACE_BINARY(fmax)
EXECPLACE_BINARY(fmin)
EXECPLACE_BINARY(fmod)
EXECPLACE_BINARY(hypot)
EXECPLACE_BINARY(nextafter)
EXECPLACE_BINARY(pow)
EXECPLACE_BINARY(remainder)
#undef EXECPLACE_BINARY

#define EXECPLACE_TO_INTEGER(Integer, name) \
  extern "C" Integer name(double) noexcept; \
  extern "C" Integer name##f(float) noexcept;
EXECPLACE_TO_INTEGER(int, ilogb)
EXECPLACE_TO_INTEGER(long, lrint)
EXECPLACE_TO_INTEGER(long, lround)
EXECPLACE_TO_INTEGER(long long, llrint)
EXECPLACE_TO_INTEGER(long long, llround)
#undef EXECPLACE_TO_INTEGER

extern "C" {
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double ldexp(double, int) noexcept;
float ldexpf(float, int) noexcept;
double scalbn(double, int) noexcept;
float scalbnf(float, int) noexcept;
double nan(const char*) noexcept;
float nanf(const char*) noexcept;
}
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float ldexp(float x, int exponent) { return ldexpf(x, exponent); }
inline float scalbn(float x, int exponent) { return scalbnf(x, exponent); }

// Functions that store through a pointer do so here and not in the C library, where no trace would see it.
#define EXECPLACE_WITH_OUTPUTS(Real, suffix)                         \
  inline Real frexp##suffix(Real x, int* exponent) {                 \
    int found;                                                       \
    const Real fraction = __builtin_frexp(x, &found);                \
    *exponent = found;                                               \
    return fraction;                                                 \
  }                                                                  \
  inline Real modf##suffix(Real x, Real* whole) {                    \
    *whole = trunc(x);                                               \
    return copysign(__builtin_isinf(x) ? Real(0) : x - trunc(x), x); \
  }                                                                  \
  inline void sincos##suffix(Real x, Real* sine, Real* cosine) {     \
    *sine = sin(x);                                                  \
    *cosine = cos(x);                                                \
  }                                                                  \
  inline void sincospi##suffix(Real x, Real* sine, Real* cosine) {   \
    *sine = sinpi(x);                                                \
    *cosine = cospi(x);                                              \
  }

// Reducing the argument before it is scaled keeps the zeros and ones exact.
inline double sinpi(double x) {
  const double turn = remainder(x, 2.0);
  return sin(3.14159265358979323846 * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn));
}
inline double cospi(double x) { return sinpi(0.5 - fabs(remainder(x, 2.0))); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline double rcbrt(double x) { return 1 / cbrt(x); }
inline double normcdf(double x) { return erfc(x * -0.70710678118654752440) / 2; }

#define EXECPLACE_THROUGH_DOUBLE(name)                             \
  inline float name##f(float x) { return float(name(double(x))); } \
  inline float name(float x) { return name##f(x); }
EXECPLACE_THROUGH_DOUBLE(sinpi)
EXECPLACE_THROUGH_DOUBLE(cospi)
EXECPLACE_THROUGH_DOUBLE(rsqrt)
EXECPLACE_THROUGH_DOUBLE(rcbrt)
EXECPLACE_THROUGH_DOUBLE(normcdf)
#undef EXECPLACE_THROUGH_DOUBLE

EXECPLACE_WITH_OUTPUTS(double, )
EXECPLACE_WITH_OUTPUTS(float, )
EXECPLACE_WITH_OUTPUTS(float, f)
#undef EXECPLACE_WITH_OUTPUTS

inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rhypotf(float x, float y) { return float(rhypot(x, y)); }
inline float norm3df(float x, float y, float z) { return float(norm3d(x, y, z)); }
inline float rnorm3df(float x, float y, float z) { return float(rnorm3d(x, y, z)); }
inline float fdividef(float x, float y) { return x / y; }

#define EXECPLACE_CLASSIFY(name)                            \
  inline bool name(float x) { return __builtin_##name(x); } \
  inline bool name(double x) { return __builtin_##name(x); }
EXECPLACE_CLASSIFY(isfinite)
EXECPLACE_CLASSIFY(isinf)
EXECPLACE_CLASSIFY(isnan)
EXECPLACE_CLASSIFY(signbit)
#undef EXECPLACE_CLASSIFY

inline int abs(int x) { return __builtin_abs(x); }
inline long abs(long x) { return __builtin_labs(x); }
inline long long abs(long long x) { return __builtin_llabs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

// `y != y` makes a NaN lose, as in fmin and fmax, and costs nothing for an integer.
#define EXECPLACE_MIN_MAX(prefix, Result, X, Y)                           \
  inline Result prefix##min(X x, Y y) { return x < y || y != y ? x : y; } \
  inline Result prefix##max(X x, Y y) { return x > y || y != y ? x : y; }

#define EXECPLACE_MIN_MAX_PAIRS(Weaker, Stronger) \
  EXECPLACE_MIN_MAX(, Weaker, Weaker, Weaker)     \
  EXECPLACE_MIN_MAX(, Stronger, Weaker, Stronger) \
  EXECPLACE_MIN_MAX(, Stronger, Stronger, Weaker) \
  EXECPLACE_MIN_MAX(, Stronger, Stronger, Stronger)

EXECPLACE_MIN_MAX_PAIRS(int, unsigned)
EXECPLACE_MIN_MAX_PAIRS(long, unsigned long)
EXECPLACE_MIN_MAX_PAIRS(long long, unsigned long long)
EXECPLACE_MIN_MAX_PAIRS(float, double)
EXECPLACE_MIN_MAX(u, unsigned, unsigned, unsigned)
EXECPLACE_MIN_MAX(ll, long long, long long, long long)
EXECPLACE_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long)
#undef EXECPLACE_MIN_MAX_PAIRS
#undef EXECPLACE_MIN_MAX
