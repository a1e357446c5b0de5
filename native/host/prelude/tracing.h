// A traced image is compiled with -fsanitize=thread and linked without its runtime. The calls that the
// compiler puts before each load and store end here.
#pragma once

#include "threads.h"

#ifndef EXECPLACE_TRACED
#define EXECPLACE_UNTRACED
#elif defined(__clang__)
#define EXECPLACE_UNTRACED __attribute__((disable_sanitizer_instrumentation, noinline))
#else
#define EXECPLACE_UNTRACED __attribute__((no_sanitize("thread")))
#endif

namespace execplace::image {

#ifndef EXECPLACE_TRACED

constexpr bool kTraced = false;
inline void report(const volatile void*, Size, bool) {}

#else

constexpr bool kTraced = true;

EXECPLACE_UNTRACED inline void report(const volatile void* address, Size bytes, bool isWrite) {
  // There is no block while the image's constructors run.
  const Block* block = currentBlock;
  if (block) block->services.access(block->services.runner, address, bytes, isWrite);
}

// The compiler has its own declarations of the __tsan_ names, so the hooks take those names only as assembler
// labels.
#define EXECPLACE_HOOK(name, ...)                                                          \
  [[gnu::used]] EXECPLACE_UNTRACED void hook_##name(__VA_ARGS__) __asm__("__tsan_" #name); \
  EXECPLACE_UNTRACED void hook_##name(__VA_ARGS__)

#define EXECPLACE_SIZED_HOOKS(prefix, bytes)                                            \
  EXECPLACE_HOOK(prefix##read##bytes, void* address) { report(address, bytes, false); } \
  EXECPLACE_HOOK(prefix##write##bytes, void* address) { report(address, bytes, true); }

EXECPLACE_SIZED_HOOKS(, 1)
EXECPLACE_SIZED_HOOKS(, 2)
EXECPLACE_SIZED_HOOKS(, 4)
EXECPLACE_SIZED_HOOKS(, 8)
EXECPLACE_SIZED_HOOKS(, 16)
EXECPLACE_SIZED_HOOKS(unaligned_, 2)
EXECPLACE_SIZED_HOOKS(unaligned_, 4)
EXECPLACE_SIZED_HOOKS(unaligned_, 8)
EXECPLACE_SIZED_HOOKS(unaligned_, 16)
EXECPLACE_HOOK(read_range, void* address, Size bytes) { report(address, bytes, false); }
EXECPLACE_HOOK(write_range, void* address, Size bytes) { report(address, bytes, true); }
EXECPLACE_HOOK(vptr_read, void* address) { report(address, sizeof(void*), false); }
EXECPLACE_HOOK(vptr_update, void* address, void*) { report(address, sizeof(void*), true); }
EXECPLACE_HOOK(init) {}
EXECPLACE_HOOK(func_entry, void*) {}
EXECPLACE_HOOK(func_exit) {}
#undef EXECPLACE_SIZED_HOOKS
#undef EXECPLACE_HOOK

#endif

// These report their own accesses, since the compiler leaves memcpy and memset to the sanitizer's runtime.
EXECPLACE_UNTRACED inline void* copyBytes(void* to, const void* from, Size bytes) {
  report(from, bytes, false);
  report(to, bytes, true);
  return __builtin_memmove(to, from, bytes);
}

EXECPLACE_UNTRACED inline void* fillBytes(void* to, int value, Size bytes) {
  report(to, bytes, true);
  return __builtin_memset(to, value, bytes);
}

#if defined(EXECPLACE_TRACED) && defined(__clang__)
// Clang copies and clears structs with these.
extern "C" {
[[gnu::used]] EXECPLACE_UNTRACED void* __tsan_memcpy(void* to, const void* from, Size bytes) {
  return copyBytes(to, from, bytes);
}
[[gnu::used]] EXECPLACE_UNTRACED void* __tsan_memmove(void* to, const void* from, Size bytes) {
  return copyBytes(to, from, bytes);
}
[[gnu::used]] EXECPLACE_UNTRACED void* __tsan_memset(void* to, int value, Size bytes) {
  return fillBytes(to, value, bytes);
}
}
#endif

}  // namespace execplace::image
