// The symbols that the simulator exports in place of libcuda and NVRTC.
#pragma once

#include "driver/cuda_abi.h"

#define EXECPLACE_EXPORT extern "C" [[gnu::visibility("default")]]

// As in cuda.h, the plain name of a revised call stands for its later symbol.
#define cuCtxCreate cuCtxCreate_v2
#define cuCtxDestroy cuCtxDestroy_v2
#define cuCtxPopCurrent cuCtxPopCurrent_v2
#define cuCtxPushCurrent cuCtxPushCurrent_v2
#define cuDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease_v2
#define cuDeviceTotalMem cuDeviceTotalMem_v2
#define cuEventDestroy cuEventDestroy_v2
#define cuGetProcAddress cuGetProcAddress_v2
#define cuGraphAddDependencies cuGraphAddDependencies_v2
#define cuGraphAddKernelNode cuGraphAddKernelNode_v2
#define cuGraphAddNode cuGraphAddNode_v2
#define cuGraphExecKernelNodeSetParams cuGraphExecKernelNodeSetParams_v2
#define cuGraphGetEdges cuGraphGetEdges_v2
#define cuMemAlloc cuMemAlloc_v2
#define cuMemFree cuMemFree_v2
#define cuMemGetInfo cuMemGetInfo_v2
#define cuMemHostRegister cuMemHostRegister_v2
#define cuMemcpyDtoH cuMemcpyDtoH_v2
#define cuMemcpyHtoD cuMemcpyHtoD_v2
#define cuStreamBeginCapture cuStreamBeginCapture_v2
#define cuStreamDestroy cuStreamDestroy_v2

// Calls that the addon does not use. Tests make them to act as another library in the same process.
#define EXECPLACE_NEIGHBOUR_CALLS(X)                                     \
  X(cuGetProcAddress, 12000, (const char*, void**, int, uint64_t, int*)) \
  X(cuDeviceGet, 2000, (Device*, int))                                   \
  X(cuDeviceGetDevResource, 12040, (Device, Resource*, int))             \
  X(cuDevicePrimaryCtxRelease, 11000, (Device))                          \
  X(cuCtxCreate, 3020, (Context*, unsigned, Device))                     \
  X(cuCtxDestroy, 4000, (Context))                                       \
  X(cuCtxSynchronize, 2000, ())                                          \
  X(cuStreamCreate, 2000, (Stream*, unsigned))                           \
  X(cuStreamQuery, 2000, (Stream))                                       \
  X(cuStreamGetPriority, 5050, (Stream, int*))                           \
  X(cuMemHostAlloc, 2020, (void**, size_t, unsigned))                    \
  X(cuMemFreeHost, 2000, (void*))                                        \
  X(cuMemGetInfo, 3020, (size_t*, size_t*))                              \
  X(cuMemcpyHtoD, 3020, (Address, const void*, size_t))                  \
  X(cuMemcpyDtoH, 3020, (void*, Address, size_t))

namespace execplace::cu {

// A definition whose signature differs from the one that the addon calls conflicts with these.
#define EXECPLACE_DECLARE_CALL(name, version, parameters) EXECPLACE_EXPORT Result name parameters;
EXECPLACE_ALL_DRIVER_CALLS(EXECPLACE_DECLARE_CALL)
EXECPLACE_NEIGHBOUR_CALLS(EXECPLACE_DECLARE_CALL)
EXECPLACE_NVRTC_CALLS(EXECPLACE_DECLARE_CALL)
#undef EXECPLACE_DECLARE_CALL

}  // namespace execplace::cu
