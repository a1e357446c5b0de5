#pragma once
// NVRTC declares memcpy and memset in every program.
#include <stddef.h>
