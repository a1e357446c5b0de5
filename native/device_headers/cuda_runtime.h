#pragma once
// Under nvcc this header brings the C library's constants and types with it.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#if __has_include_next(<cuda_runtime.h>)
#include_next <cuda_runtime.h>
#endif
