/* The driver as a C library sees it, from the file that the test names. */
#include <dlfcn.h>
#include <stddef.h>

#include "execplace.h"

static void* driver;

#define CU(name, ...) ((int (*)())dlsym(driver, #name))(__VA_ARGS__)

/* CUDA 12.5 to 12.9 give CUDA_ERROR_NOT_SUPPORTED for a stream from cuGreenCtxStreamCreate. */
static inline int context_of(struct CUstream_st* stream, struct CUctx_st** context) {
  void* green = NULL;
  const int result = CU(cuStreamGetCtx, stream, context);
  if (result != 801) return result;
  return CU(cuStreamGetGreenCtx, stream, &green) || CU(cuCtxFromGreenCtx, context, green);
}
