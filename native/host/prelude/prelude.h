// What NVRTC declares for every program, written for a host compiler. It is C++17, and includes no system
// header, since parsing those would take longer than the rest of a build.
#pragma once

// Clang instruments after it optimizes, and skips the odd-sized and masked accesses that optimizing makes.
#if defined(EXECPLACE_TRACED) && defined(__clang__)
#pragma clang optimize off
#endif

#include "atomics.h"
#include "entry.h"
#include "graphs.h"
#include "intrinsics.h"
#include "language.h"
#include "math.h"
#include "memory.h"
#include "sync.h"
#include "threads.h"
#include "traps.h"
#include "vectors.h"
