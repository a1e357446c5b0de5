#pragma once

#include "../standard/stdint.h"
#include "../standard/stdlib.h"

#define CUDA_VERSION CUDART_VERSION
