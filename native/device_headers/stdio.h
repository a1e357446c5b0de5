#pragma once
// NVRTC declares printf in every program.
#include <stddef.h>
