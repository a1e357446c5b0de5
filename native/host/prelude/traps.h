// The ways in which a kernel ends its launch.
#pragma once

#include "threads.h"

namespace execplace::image {

[[noreturn]] inline void trap(const char* reason) {
  currentBlock->services.trap(currentBlock->services.runner, reason);
  __builtin_unreachable();
}

// -fsanitize=integer-divide-by-zero calls this, where the CPU would otherwise kill the process.
[[gnu::used]] void divisionByZero(void*, void*, void*) __asm__("__ubsan_handle_divrem_overflow_abort");
void divisionByZero(void*, void*, void*) { trap("integer division by zero"); }

}  // namespace execplace::image

[[noreturn]] inline void __trap() { execplace::image::trap(nullptr); }
[[noreturn]] inline void __brkpt() { execplace::image::trap(nullptr); }

#define EXECPLACE_QUOTE(text) #text
#define EXECPLACE_QUOTE_VALUE(macro) EXECPLACE_QUOTE(macro)
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                             \
  ((__VA_ARGS__) ? (void)0                                                      \
                 : ::execplace::image::trap(__FILE__ ":" EXECPLACE_QUOTE_VALUE( \
                       __LINE__) ": assertion `" #__VA_ARGS__ "` failed"))
#endif
