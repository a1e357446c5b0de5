#pragma once
// The toolkit's cuda.h declares the driver's functions, which NVRTC refuses as the host's.
#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION CUDART_VERSION
