// Derives an image's Contents from its kernels' signatures and its variables' types.
#pragma once

#include "tracing.h"

namespace execplace::image {

template <Size... indices>
struct Indices {};

#ifdef __clang__
template <class, Size... indices>
struct IndicesOf {
  using Type = Indices<indices...>;
};
template <Size count>
using IndicesBelow = typename __make_integer_seq<IndicesOf, Size, count>::Type;
#else
template <Size count>
using IndicesBelow = Indices<__integer_pack(count)...>;
#endif

template <class Parameter>
constexpr char kKindOf = __is_class(Parameter) || __is_union(Parameter) ? 'b' : 'u';
template <>
constexpr char kKindOf<float> = 'f';
template <>
constexpr char kKindOf<double> = 'f';

template <auto kernel, class... Parameters>
struct Launcher {
  // The last element keeps the array legal for a kernel without parameters.
  static constexpr Size sizes[] = {sizeof(Parameters)..., 0};
  static constexpr char kinds[] = {kKindOf<Parameters>..., 0};

  // With the kernel inlined and its arguments in locals, this is a plain loop nest.
  static void sweep(unsigned first, Parameters... arguments) {
    const dim3 size = blockDim;
    unsigned x = 0, y = 0, z = 0;
    if (first != 0) {
      x = first % size.x;
      y = first / size.x % size.y;
      z = first / size.x / size.y;
    }
    hasWaited = false;
    for (; z < size.z; ++z, y = 0) {
      for (; y < size.y; ++y, x = 0) {
        for (; x < size.x; ++x) {
          threadIdx = {x, y, z};
          kernel(arguments...);
          if (hasWaited) return;
        }
      }
    }
  }

  template <Size... indices>
  static void unpack(const Block* block, unsigned first, Indices<indices...>) {
    sweep(first, *static_cast<Parameters*>(block->arguments[indices])...);
  }

  [[gnu::flatten]] static void runThreads(const Block* block, unsigned first) {
    enter(block);
    unpack(block, first, IndicesBelow<sizeof...(Parameters)>());
  }

  // Untraced, because a tracing hook here would report to the block of an earlier launch, which is gone.
  EXECPLACE_UNTRACED static void enter(const Block* block) {
    currentBlock = block;
    gridDim.x = block->grid[0], gridDim.y = block->grid[1], gridDim.z = block->grid[2];
    blockDim.x = block->size[0], blockDim.y = block->size[1], blockDim.z = block->size[2];
    blockIdx.x = block->index[0], blockIdx.y = block->index[1], blockIdx.z = block->index[2];
  }
};

template <auto kernel, class... Parameters>
constexpr Entry describe(const char* symbol, void (*)(Parameters...)) {
  using Described = Launcher<kernel, Parameters...>;
  return {symbol, sizeof...(Parameters), Described::sizes, Described::kinds, Described::runThreads};
}

template <class... Parameters>
constexpr bool isKernel(void (*)(Parameters...)) {
  return true;
}
constexpr bool isKernel(...) { return false; }

}  // namespace execplace::image

// The lines that the build appends to a source use these names, which its macros are unlikely to replace.
template <auto kernel>
constexpr bool execplace_is_kernel = execplace::image::isKernel(kernel);

using execplace_entry_type = execplace::image::Entry;

template <auto kernel>
constexpr execplace_entry_type execplace_describe(const char* symbol) {
  if constexpr (execplace_is_kernel<kernel>) return execplace::image::describe<kernel>(symbol, kernel);
  return {};
}

template <class... Parameters>
constexpr auto execplace_void_overload(void (*kernel)(Parameters...)) {
  return kernel;
}

using execplace_variable_type = execplace::image::Variable;

constexpr volatile void* execplace_writable(volatile void* variable) { return variable; }
constexpr volatile void* execplace_writable(const volatile void*) { return nullptr; }

using execplace_contents_type = execplace::image::Contents;

constexpr execplace_contents_type execplace_list(const execplace_entry_type* entries,
                                                 const execplace_variable_type* variables) {
  return {execplace::image::kAbiVersion, execplace::image::kTraced, entries, variables};
}
