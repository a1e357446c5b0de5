// The runtime's functions need a GPU. As under nvcc, the header brings these with it.
#pragma once

#include "../standard/math.h"
#include "../standard/stdint.h"
#include "../standard/stdlib.h"
