// CUDA's keywords and built-in types. `__shared__` and `asm` need more than a macro: see compile/rewrite.cc.
#pragma once

#define __EXECPLACE_HOST__ 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_VER_BUILD__ 0
#define CUDART_VERSION 13000

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __forceinline__ inline
#define __inline_hint__
// GCC does not trace a struct that a call passes or returns by value, so calls must stay free to be inlined.
#define __noinline__
// To a host compiler, these would also promise that no other thread touches the memory across a barrier.
#define __restrict__
#define __restrict
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)
#define NULL __null

using size_t = decltype(sizeof 0);
using ptrdiff_t = __PTRDIFF_TYPE__;
using clock_t = long;

inline void* operator new(size_t, void* place) noexcept { return place; }
inline void* operator new[](size_t, void* place) noexcept { return place; }

extern "C" int printf(const char* format, ...);

namespace std {

using ::ptrdiff_t;
using ::size_t;

template <class T>
struct remove_reference {
  using type = T;
};
template <class T>
struct remove_reference<T&> : remove_reference<T> {};
template <class T>
struct remove_reference<T&&> : remove_reference<T> {};

template <class T>
constexpr typename remove_reference<T>::type&& move(T&& value) noexcept {
  return static_cast<typename remove_reference<T>::type&&>(value);
}

template <class T>
constexpr T&& forward(typename remove_reference<T>::type& value) noexcept {
  return static_cast<T&&>(value);
}

// The compiler fills in the two members, and requires this layout.
template <class T>
class initializer_list {
 public:
  constexpr initializer_list() noexcept = default;
  constexpr size_t size() const noexcept { return size_; }
  constexpr const T* begin() const noexcept { return first_; }
  constexpr const T* end() const noexcept { return first_ + size_; }

 private:
  constexpr initializer_list(const T* first, size_t size) : first_(first), size_(size) {}
  const T* first_ = nullptr;
  size_t size_ = 0;
};

}  // namespace std
