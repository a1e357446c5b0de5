#pragma once

#include "cuda_fp16.h"

using __nv_bfloat16 = execplace::image::Narrow<7>;
using __nv_bfloat162 = execplace::image::NarrowPair<7>;
using __nv_bfloat16_raw = __nv_bfloat16::Bits;
using __nv_bfloat162_raw = __nv_bfloat162::Bits;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

EXECPLACE_NARROW_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
