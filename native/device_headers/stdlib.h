#pragma once
// NVRTC declares malloc, free and abs in every program.
#include <stddef.h>

#ifndef RAND_MAX
#define RAND_MAX 2147483647
#endif

// glibc's stdlib.h has these, so much device code takes them for granted.
typedef unsigned int uint;
typedef unsigned short ushort;
typedef unsigned long ulong;
