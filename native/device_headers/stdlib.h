#pragma once
// NVRTC declares malloc, free and abs in every program.
#include <stddef.h>
