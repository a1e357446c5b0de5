import { UNROLL } from './work-division.js';

/**
 * The CUDA C++ that every loop's source starts with. It needs no header, so NVRTC and the host's compiler both take it.
 * Offsets have 32 bits unless `isWide`, since a GPU multiplies and divides 32 bits several times as fast as 64.
 */
export const preludeFor = (threads: number, isWide: boolean): string => `
namespace execplace_loop {

using Index = long long;
using Offset = ${isWide ? 'long long' : 'int'};
using UnsignedOffset = unsigned ${isWide ? 'long long' : 'int'};
constexpr int kThreads = ${threads}, kUnroll = ${UNROLL}, kRound = kUnroll * kThreads;

// NVRTC lacks these built-ins, and to a host's compiler a division by zero is no constant.
#ifdef __EXECPLACE_HOST__
constexpr float kInfinity = __builtin_inff(), kNan = __builtin_nanf("");
#else
[[maybe_unused]] constexpr float kInfinity = 1.0f / 0.0f, kNan = 0.0f / 0.0f;
#endif

// The 16-bit floats are storage formats. Their arithmetic is done in float.
template <class Self>
struct Storage16 {
  unsigned short bits;
  __device__ Self& operator+=(float x) { return self() = self() + x; }
  __device__ Self& operator-=(float x) { return self() = self() - x; }
  __device__ Self& operator*=(float x) { return self() = self() * x; }
  __device__ Self& operator/=(float x) { return self() = self() / x; }
  __device__ Self& self() { return static_cast<Self&>(*this); }
};

struct BFloat16 : Storage16<BFloat16> {
  __device__ operator float() const { return __uint_as_float(unsigned{bits} << 16); }
  __device__ BFloat16& operator=(float x) {
    const unsigned raw = __float_as_uint(x);
    bits = x != x ? 0x7fff : (raw + 0x7fff + (raw >> 16 & 1)) >> 16;
    return *this;
  }
};

struct Float16 : Storage16<Float16> {
  __device__ operator float() const {
    const unsigned rest = (bits & 0x7fffu) << 13;
    const float size = rest >= 0x0f800000 ? __uint_as_float(rest | 0x70000000) : __uint_as_float(rest) * 0x1p112f;
    return bits >> 15 ? -size : size;
  }
  __device__ Float16& operator=(float x) {
    const float size = fabsf(x);
    const unsigned raw = __float_as_uint(size);
    // For a subnormal result, adding 0.5f rounds the fraction and leaves it in the float's lowest bits.
    const unsigned rest = x != x            ? 0x7fff
                          : size >= 65520.f ? 0x7c00
                          : size < 0x1p-14f ? __float_as_uint(size + .5f) - 0x3f000000
                                            : (raw - 0x38000000 + 0xfff + (raw >> 13 & 1)) >> 13;
    bits = (__float_as_uint(x) >> 16 & 0x8000) | rest;
    return *this;
  }
};

// The type in which mixed numbers meet, and the one in which their maths is done: double, unless they meet in float.
template <class... Numbers>
using Common = decltype((0 + ... + Numbers()));
__device__ float realFor(float);
template <class Number>
__device__ auto realFor(Number x) -> decltype(x * 1.0);
template <class... Numbers>
using Real = decltype(realFor(Common<Numbers...>()));

// The first index that was out of bounds. An axis of -1 stands for a flat index. Such accesses go to scratch.
struct Report {
  unsigned long long argument;
  Index axis, index, first, end, scratch;
};

struct Unchecked {
  __device__ bool allows(int, Index, Index, Index) const { return true; }
  __device__ void* scratch() const { return nullptr; }
};

// Allows only the rows from firstRow up to endRow, since in a grid of places the other rows belong to another place.
struct Checked {
  Report* report;
  unsigned argument;
  Index firstRow, endRow;

  __device__ bool allows(int axis, Index index, Index extent, Index rowLength) const {
    const Index unit = axis < 0 ? rowLength : 1;
    const Index first = axis > 0 ? 0 : firstRow * unit, end = axis > 0 ? extent : endRow * unit;
    if (index >= first && index < end) return true;
    if (atomicCAS(&report->argument, 0ull, argument + 1ull) == 0)
      report->axis = axis, report->index = index, report->first = first, report->end = end;
    return false;
  }
  __device__ void* scratch() const { return &report->scratch; }
};

// The same value, but the compiler cannot tell.
template <class T>
__device__ inline T opaque(T value, int zero) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits ^= zero;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// For an array of which a fused stage uses only the iteration's own element, which is in a register.
struct OwnElement {
  void* element;
  __device__ bool allows(int, Index, Index, Index) const { return false; }
  __device__ void* scratch() const { return element; }
};

template <class T, class Guard, class... Indices>
struct Array {
  static constexpr int kRank = sizeof...(Indices);
  T* data;
  Index extents[kRank];
  Guard guard;

  __device__ Index extent(int axis) const { return extents[axis]; }

  __device__ T& operator[](Index flat) const {
    Index rowLength = 1;
    for (int axis = 1; axis < kRank; ++axis) rowLength *= extents[axis];
    return guard.allows(-1, flat, 0, rowLength) ? data[flat] : *static_cast<T*>(guard.scratch());
  }

  __device__ T& operator()(Indices... indices) const {
    const Index at[] = {indices...};
    Offset flat = 0;
    for (int axis = 0; axis < kRank; ++axis) {
      if (!guard.allows(axis, at[axis], extents[axis], 0)) return *static_cast<T*>(guard.scratch());
      flat = flat * static_cast<Offset>(extents[axis]) + static_cast<Offset>(at[axis]);
    }
    return data[flat];
  }
};

// The two sides of CUDA's programmatic dependent launch. They do nothing in an ordinary launch.
#if __CUDA_ARCH__ >= 900 && !defined(__EXECPLACE_HOST__)
__device__ inline void awaitPredecessor() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
__device__ inline void releaseSuccessor() { asm volatile("griddepcontrol.launch_dependents;"); }
#else
__device__ inline void awaitPredecessor() {}
__device__ inline void releaseSuccessor() {}
#endif

// Leaves the quotient in n, and returns the remainder.
__device__ inline Index divide(Offset& n, Index divisor) {
  const UnsignedOffset dividend = n;
  n = dividend / static_cast<UnsignedOffset>(divisor);
  return dividend - n * static_cast<UnsignedOffset>(divisor);
}

// A block runs \`each\` consecutive iterations from n. Their assignment to threads is fixed, so reductions are reproducible.
template <class Visit>
__device__ inline void forEach(Offset n, Offset each, Offset count, Visit visit) {
  const Offset end = min(count, n + each);
  // With no branch between them, the unrolled loads are in flight together, which is needed to saturate memory.
#pragma unroll 1
  for (; n + kRound <= end; n += kRound) {
#pragma unroll
    for (int step = 0; step < kUnroll; ++step) visit(n + static_cast<int>(threadIdx.x) + step * kThreads);
  }
#pragma unroll 1
  for (n += threadIdx.x; n < end; n += kThreads) visit(n);
}

// Combines the block's accumulators in a fixed order.
template <class T, class Combine>
__device__ inline void reduce(T value, T& result, Combine combine) {
  if constexpr (kThreads > 1) {
    __shared__ T warpResults[kThreads / 32];
    for (int delta = 16; delta > 0; delta /= 2) value = combine(value, __shfl_down_sync(~0u, value, delta));
    if (threadIdx.x % 32 == 0) warpResults[threadIdx.x / 32] = value;
    __syncthreads();
    for (int warp = 1; threadIdx.x == 0 && warp < kThreads / 32; ++warp) value = combine(value, warpResults[warp]);
  }
  if (threadIdx.x == 0) result = value;
}

}  // namespace execplace_loop
`;
