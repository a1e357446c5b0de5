// The commonest of CUDA's constants. A kernel that uses another is refused as one that needs a GPU.
#pragma once

#define CUDART_INF __builtin_inf()
#define CUDART_INF_F __builtin_inff()
#define CUDART_NAN __builtin_nan("")
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_PI 3.14159265358979323846
#define CUDART_PI_F float(CUDART_PI)
