#include "host/run/fiber.h"

#include <cstring>

// swapcontext makes a system call for the signal mask at every switch, which would dominate a barrier.
extern "C" {
// Pushes the callee-saved registers, stores the stack pointer in `*from`, and pops those pushed at `to`.
void execplace_switch_stack(void** from, void* to);
// Pushes likewise and calls `body` on the stack at `top`. Afterwards it pops from where `*from` then points.
void execplace_call_on_stack(void** from, void* top, void (*body)(void*), void* argument);
}

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .macro execplace_function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
  \name:
    .irp register, rbp, rbx, r12, r13, r14, r15
      push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
  .endm

  execplace_function execplace_call_on_stack
    mov %rdi, %rbx
    mov %rcx, %rdi
    xor %ebp, %ebp
    call *%rdx
    mov (%rbx), %rsp
    jmp 1f

  execplace_function execplace_switch_stack
  1:
    .irp register, r15, r14, r13, r12, rbx, rbp
      pop %\register
    .endr
    ret
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .macro execplace_registers operation
    \operation x19, x20, [sp, 0]
    \operation x21, x22, [sp, 16]
    \operation x23, x24, [sp, 32]
    \operation x25, x26, [sp, 48]
    \operation x27, x28, [sp, 64]
    \operation x29, x30, [sp, 80]
    \operation d8, d9, [sp, 96]
    \operation d10, d11, [sp, 112]
    \operation d12, d13, [sp, 128]
    \operation d14, d15, [sp, 144]
  .endm
  .macro execplace_function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 4
  \name:
    sub sp, sp, 160
    execplace_registers stp
    mov x9, sp
    str x9, [x0]
    mov sp, x1
  .endm

  execplace_function execplace_call_on_stack
    mov x19, x0
    mov x0, x3
    mov x29, 0
    blr x2
    ldr x9, [x19]
    mov sp, x9
    b 1f

  execplace_function execplace_switch_stack
  1:
    execplace_registers ldp
    add sp, sp, 160
    ret
  .popsection
)");
#else
#error "execplace builds on x86-64 and AArch64, as CUDA does"
#endif

namespace execplace::host {

bool FiberStack::start(void (*body)(void*), void* argument) {
  suspended_ = nullptr;
  execplace_call_on_stack(&outside_, top_, body, argument);
  return suspended_ == nullptr;
}

bool FiberStack::resume(const SavedFrames& frames) {
  std::byte* bottom = top_ - frames.size();
  std::memcpy(bottom, frames.data(), frames.size());
  suspended_ = nullptr;
  execplace_switch_stack(&outside_, bottom);
  return suspended_ == nullptr;
}

void FiberStack::save(SavedFrames& frames) const { frames.assign(static_cast<std::byte*>(suspended_), top_); }

void FiberStack::suspend() { execplace_switch_stack(&suspended_, outside_); }

}  // namespace execplace::host
