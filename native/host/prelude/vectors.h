// Vector types, with CUDA's sizes and alignments so that structs cross to a kernel unchanged.
#pragma once

#define EXECPLACE_VECTORS(name, T)                                              \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

EXECPLACE_VECTORS(char, signed char)
EXECPLACE_VECTORS(uchar, unsigned char)
EXECPLACE_VECTORS(short, short)
EXECPLACE_VECTORS(ushort, unsigned short)
EXECPLACE_VECTORS(int, int)
EXECPLACE_VECTORS(uint, unsigned)
EXECPLACE_VECTORS(long, long)
EXECPLACE_VECTORS(ulong, unsigned long)
EXECPLACE_VECTORS(longlong, long long)
EXECPLACE_VECTORS(ulonglong, unsigned long long)
EXECPLACE_VECTORS(float, float)
EXECPLACE_VECTORS(double, double)
#undef EXECPLACE_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
