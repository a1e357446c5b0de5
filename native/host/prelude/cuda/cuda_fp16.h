#pragma once

#include "../narrow_floats.h"

using __half = execplace::image::Narrow<10>;
using __half2 = execplace::image::NarrowPair<10>;
using __half_raw = __half::Bits;
using __half2_raw = __half2::Bits;
using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;

EXECPLACE_NARROW_CONVERSIONS(half, __half, __half2)
