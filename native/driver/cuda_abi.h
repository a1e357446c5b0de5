// The part of the CUDA driver and NVRTC interfaces that execplace uses, so that it builds without CUDA.
// test/package/abi.test.ts holds every declaration here against the real headers.
#pragma once

#include <cstddef>
#include <cstdint>

// Handles point to the same incomplete types as in cuda.h.
struct CUctx_st;
struct CUgreenCtx_st;
struct CUdevResourceDesc_st;
struct CUstream_st;
struct CUevent_st;
struct CUlib_st;
struct CUkern_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;
struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier): the name is NVRTC's

namespace execplace::cu {

using Result = int;
using Device = int;  // the ordinal
using Address = unsigned long long;
using Context = CUctx_st*;
using GreenContext = CUgreenCtx_st*;
using ResourceDescriptor = CUdevResourceDesc_st*;
using Stream = CUstream_st*;
using Event = CUevent_st*;
using Library = CUlib_st*;
using Kernel = CUkern_st*;
using Function = CUfunc_st*;
using Graph = CUgraph_st*;
using GraphNode = CUgraphNode_st*;
using GraphExec = CUgraphExec_st*;
using Condition = uint64_t;  // CUgraphConditionalHandle
using Program = _nvrtcProgram*;

// CUdevResource, of which we read only the SM count.
struct alignas(8) Resource {
  int type;
  unsigned char driverPrivate[92];
  unsigned smCount;
  unsigned char unread[44];
};

// CU_DEV_SM_RESOURCE_GROUP_PARAMS. Zero gives each member but the first its default.
struct SmGroup {
  unsigned smCount;
  unsigned coscheduledSms;
  unsigned preferredCoscheduledSms;
  unsigned flags;
  unsigned reserved[12];  // must be zero
};

// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNode {
  Function function;
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void** arguments;
  void** extra;
  Kernel kernel;  // this and the context count only when the function is null
  Context context;
};

// CUlaunchAttributeValue. The words are a flag, or a cluster's x, y and z.
struct alignas(8) AttributeValue {
  unsigned words[16];
};

// CUlaunchAttribute
struct LaunchAttribute {
  int id;
  AttributeValue value;
};

// CUlaunchConfig
struct Launch {
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  Stream stream;
  LaunchAttribute* attributes;
  unsigned attributeCount;
};

// CUDA_MEMCPY3D. A plain copy has a height and a depth of 1, and leaves zero what it does not need.
struct CopyNode {
  struct End {
    size_t origin[4];  // x in bytes, y, z and the level of detail
    int memoryType;
    const void* host;
    Address address;
    void* array;
    void* reserved;
    size_t pitch;
    size_t height;
  };

  End from;
  End to;
  size_t bytes;
  size_t height;
  size_t depth;
};

// CUgraphEdgeData
struct Edge {
  unsigned char fromPort;
  unsigned char toPort;
  unsigned char type;
  unsigned char reserved[5];  // must be zero
};

// CUgraphNodeParams, with the one member of its union that we use.
struct ConditionalNode {
  int nodeType;
  int reserved[3];  // must be zero
  Condition condition;
  int conditionType;
  unsigned bodyCount;
  Graph* bodies;  // the driver sets it. The array and the graphs belong to the node.
  Context context;
  long long unused[26];  // must be zero
};

// X(our name, the name in cuda.h, value)
#define EXECPLACE_CUDA_CONSTANTS(X)                                                            \
  X(kSuccess, CUDA_SUCCESS, 0)                                                                 \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE, 1)                                                \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                 \
  X(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER, 5)                                                  \
  X(kJitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                  \
  X(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT, 201)                                          \
  X(kNotFound, CUDA_ERROR_NOT_FOUND, 500)                                                      \
  X(kContextDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                                   \
  X(kAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                        \
  X(kNotRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713)                                \
  X(kCooperativeTooLarge, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720)                        \
  X(kInvalidClusterSize, CUDA_ERROR_INVALID_CLUSTER_SIZE, 912)                                 \
  X(kNotSupported, CUDA_ERROR_NOT_SUPPORTED, 801)                                              \
  X(kCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                 \
  X(kInvalidResources, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, 915)                         \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3)                                            \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                                      \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                             \
  X(kEventDefault, CU_EVENT_DEFAULT, 0)                                                        \
  X(kEventDisableTiming, CU_EVENT_DISABLE_TIMING, 2)                                           \
  X(kResourceTypeSm, CU_DEV_RESOURCE_TYPE_SM, 1)                                               \
  X(kGreenDefaultStream, CU_GREEN_CTX_DEFAULT_STREAM, 1)                                       \
  X(kRegisterPortable, CU_MEMHOSTREGISTER_PORTABLE, 1)                                         \
  X(kRegisterDeviceMap, CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                       \
  X(kAttachGlobal, CU_MEM_ATTACH_GLOBAL, 1)                                                    \
  X(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                   \
  X(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                     \
  X(kPointerDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                             \
  X(kPointerRangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                             \
  X(kPointerRangeSize, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                    \
  X(kMemoryTypeHost, CU_MEMORYTYPE_HOST, 1)                                                    \
  X(kMemoryTypeDevice, CU_MEMORYTYPE_DEVICE, 2)                                                \
  X(kMemoryTypeUnified, CU_MEMORYTYPE_UNIFIED, 4)                                              \
  X(kCaptureThreadLocal, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                               \
  X(kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                        \
  X(kNodeTypeConditional, CU_GRAPH_NODE_TYPE_CONDITIONAL, 13)                                  \
  X(kConditionTypeWhile, CU_GRAPH_COND_TYPE_WHILE, 1)                                          \
  X(kAttributeCooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                                 \
  X(kAttributeCluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                               \
  X(kAttributeProgrammatic, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)          \
  X(kEdgeProgrammatic, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, 1)                               \
  X(kPortProgrammatic, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 1)                              \
  X(kPortLaunchOrder, CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER, 2)                               \
  X(kMaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                         \
  X(kMaxBlockX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                        \
  X(kMaxBlockY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                        \
  X(kMaxBlockZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                        \
  X(kMaxGridX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                          \
  X(kMaxGridY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                          \
  X(kMaxGridZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                          \
  X(kSmCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                    \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                        \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                        \
  X(kConcurrentManagedAccess, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 89)               \
  X(kReachesRegisteredMemory, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91) \
  X(kMaxSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                \
  X(kFunctionMaxThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                           \
  X(kFunctionStaticSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                        \
  X(kFunctionMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)

// NVRTC numbers its results differently from the driver.
#define EXECPLACE_NVRTC_CONSTANTS(X)                 \
  X(kNvrtcOutOfMemory, NVRTC_ERROR_OUT_OF_MEMORY, 1) \
  X(kNvrtcBuiltinsFailed, NVRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7)

#define EXECPLACE_DEFINE_CONSTANT(name, theirs, value) inline constexpr int name = value;
EXECPLACE_CUDA_CONSTANTS(EXECPLACE_DEFINE_CONSTANT)
EXECPLACE_NVRTC_CONSTANTS(EXECPLACE_DEFINE_CONSTANT)
#undef EXECPLACE_DEFINE_CONSTANT

// X(name, the CUDA version that introduced this signature, parameters). Enumerations cross as int.
#define EXECPLACE_DRIVER_CALLS(X)                                                                         \
  X(cuInit, 2000, (unsigned))                                                                             \
  X(cuDriverGetVersion, 2020, (int*))                                                                     \
  X(cuGetErrorName, 6000, (Result, const char**))                                                         \
  X(cuGetErrorString, 6000, (Result, const char**))                                                       \
  X(cuDeviceGetCount, 2000, (int*))                                                                       \
  X(cuDeviceGetName, 2000, (char*, int, Device))                                                          \
  X(cuDeviceGetAttribute, 2000, (int*, int, Device))                                                      \
  X(cuDeviceTotalMem, 3020, (size_t*, Device))                                                            \
  X(cuDeviceCanAccessPeer, 4000, (int*, Device, Device))                                                  \
  X(cuDevicePrimaryCtxRetain, 7000, (Context*, Device))                                                   \
  X(cuDevicePrimaryCtxGetState, 7000, (Device, unsigned*, int*))                                          \
  X(cuCtxPushCurrent, 4000, (Context))                                                                    \
  X(cuCtxPopCurrent, 4000, (Context*))                                                                    \
  X(cuCtxGetCurrent, 4000, (Context*))                                                                    \
  X(cuCtxSetCurrent, 4000, (Context))                                                                     \
  X(cuCtxGetDevice, 2000, (Device*))                                                                      \
  X(cuCtxGetId, 12000, (Context, unsigned long long*))                                                    \
  X(cuCtxGetStreamPriorityRange, 5050, (int*, int*))                                                      \
  X(cuCtxEnablePeerAccess, 4000, (Context, unsigned))                                                     \
  X(cuCtxGetDevResource, 12040, (Context, Resource*, int))                                                \
  X(cuDevSmResourceSplitByCount, 12040,                                                                   \
    (Resource*, unsigned*, const Resource*, Resource*, unsigned, unsigned))                               \
  X(cuDevResourceGenerateDesc, 12040, (ResourceDescriptor*, Resource*, unsigned))                         \
  X(cuGreenCtxCreate, 12040, (GreenContext*, ResourceDescriptor, Device, unsigned))                       \
  X(cuGreenCtxDestroy, 12040, (GreenContext))                                                             \
  X(cuCtxFromGreenCtx, 12040, (Context*, GreenContext))                                                   \
  X(cuGreenCtxStreamCreate, 12050, (Stream*, GreenContext, unsigned, int))                                \
  X(cuStreamGetGreenCtx, 12040, (Stream, GreenContext*))                                                  \
  X(cuStreamCreateWithPriority, 5050, (Stream*, unsigned, int))                                           \
  X(cuStreamGetCtx, 9020, (Stream, Context*))                                                             \
  X(cuStreamIsCapturing, 10000, (Stream, int*))                                                           \
  X(cuStreamDestroy, 4000, (Stream))                                                                      \
  X(cuStreamSynchronize, 2000, (Stream))                                                                  \
  X(cuStreamWaitEvent, 3020, (Stream, Event, unsigned))                                                   \
  X(cuEventCreate, 2000, (Event*, unsigned))                                                              \
  X(cuEventDestroy, 4000, (Event))                                                                        \
  X(cuEventRecord, 2000, (Event, Stream))                                                                 \
  X(cuEventQuery, 2000, (Event))                                                                          \
  X(cuEventSynchronize, 2000, (Event))                                                                    \
  X(cuEventElapsedTime, 2000, (float*, Event, Event))                                                     \
  X(cuMemAlloc, 3020, (Address*, size_t))                                                                 \
  X(cuMemAllocManaged, 6000, (Address*, size_t, unsigned))                                                \
  X(cuMemFree, 3020, (Address))                                                                           \
  X(cuMemHostRegister, 6050, (void*, size_t, unsigned))                                                   \
  X(cuMemHostUnregister, 4000, (void*))                                                                   \
  X(cuMemcpyAsync, 4000, (Address, Address, size_t, Stream))                                              \
  X(cuMemsetD8Async, 3020, (Address, unsigned char, size_t, Stream))                                      \
  X(cuMemsetD16Async, 3020, (Address, unsigned short, size_t, Stream))                                    \
  X(cuMemsetD32Async, 3020, (Address, unsigned, size_t, Stream))                                          \
  X(cuPointerGetAttributes, 7000, (unsigned, int*, void**, Address))                                      \
  X(cuLibraryLoadData, 12000, (Library*, const void*, int*, void**, unsigned, int*, void**, unsigned))    \
  X(cuLibraryUnload, 12000, (Library))                                                                    \
  X(cuLibraryGetGlobal, 12000, (Address*, size_t*, Library, const char*))                                 \
  X(cuLibraryGetKernel, 12000, (Kernel*, Library, const char*))                                           \
  X(cuKernelGetFunction, 12000, (Function*, Kernel))                                                      \
  X(cuKernelGetParamInfo, 12040, (Kernel, size_t, size_t*, size_t*))                                      \
  X(cuFuncLoad, 12040, (Function))                                                                        \
  X(cuFuncGetAttribute, 2020, (int*, int, Function))                                                      \
  X(cuFuncSetAttribute, 9000, (Function, int, int))                                                       \
  X(cuLaunchKernel, 4000,                                                                                 \
    (Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**,      \
     void**))                                                                                             \
  X(cuLaunchKernelEx, 11060, (const Launch*, Function, void**, void**))                                   \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, (int*, Function, int, size_t))                     \
  X(cuGraphKernelNodeSetAttribute, 11000, (GraphNode, int, const AttributeValue*))                        \
  X(cuGraphCreate, 10000, (Graph*, unsigned))                                                             \
  X(cuGraphGetNodes, 10000, (Graph, GraphNode*, size_t*))                                                 \
  X(cuGraphGetEdges, 12030, (Graph, GraphNode*, GraphNode*, Edge*, size_t*))                              \
  X(cuGraphClone, 10000, (Graph*, Graph))                                                                 \
  X(cuGraphNodeFindInClone, 10000, (GraphNode*, GraphNode, Graph))                                        \
  X(cuGraphDestroyNode, 10000, (GraphNode))                                                               \
  X(cuGraphDestroy, 10000, (Graph))                                                                       \
  X(cuGraphAddKernelNode, 12000, (GraphNode*, Graph, const GraphNode*, size_t, const KernelNode*))        \
  X(cuGraphAddMemcpyNode, 10000, (GraphNode*, Graph, const GraphNode*, size_t, const CopyNode*, Context)) \
  X(cuGraphAddEmptyNode, 10000, (GraphNode*, Graph, const GraphNode*, size_t))                            \
  X(cuGraphAddChildGraphNode, 10000, (GraphNode*, Graph, const GraphNode*, size_t, Graph))                \
  X(cuGraphAddNode, 12030, (GraphNode*, Graph, const GraphNode*, const Edge*, size_t, ConditionalNode*))  \
  X(cuGraphConditionalHandleCreate, 12030, (Condition*, Graph, Context, unsigned, unsigned))              \
  X(cuGraphInstantiateWithFlags, 11040, (GraphExec*, Graph, unsigned long long))                          \
  X(cuGraphExecKernelNodeSetParams, 12000, (GraphExec, GraphNode, const KernelNode*))                     \
  X(cuGraphExecDestroy, 10000, (GraphExec))                                                               \
  X(cuGraphLaunch, 10000, (GraphExec, Stream))                                                            \
  X(cuThreadExchangeStreamCaptureMode, 10010, (int*))                                                     \
  X(cuStreamBeginCapture, 10010, (Stream, int))                                                           \
  X(cuStreamEndCapture, 10000, (Stream, Graph*))

// Calls whose absence costs users nothing, so that it is not reported to them.
#define EXECPLACE_OPTIONAL_DRIVER_CALLS(X)                                                           \
  X(cuGraphAddDependencies, 12030, (Graph, const GraphNode*, const GraphNode*, const Edge*, size_t)) \
  X(cuDevSmResourceSplit, 13010, (Resource*, unsigned, const Resource*, Resource*, unsigned, SmGroup*))

#define EXECPLACE_ALL_DRIVER_CALLS(X) EXECPLACE_DRIVER_CALLS(X) EXECPLACE_OPTIONAL_DRIVER_CALLS(X)

#define EXECPLACE_NVRTC_CALLS(X)                                                       \
  X(nvrtcVersion, 7000, (int*, int*))                                                  \
  X(nvrtcGetNumSupportedArchs, 11020, (int*))                                          \
  X(nvrtcGetSupportedArchs, 11020, (int*))                                             \
  X(nvrtcCreateProgram, 7000,                                                          \
    (Program*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcDestroyProgram, 7000, (Program*))                                             \
  X(nvrtcAddNameExpression, 8000, (Program, const char*))                              \
  X(nvrtcCompileProgram, 7000, (Program, int, const char* const*))                     \
  X(nvrtcGetLoweredName, 8000, (Program, const char*, const char**))                   \
  X(nvrtcGetProgramLogSize, 7000, (Program, size_t*))                                  \
  X(nvrtcGetProgramLog, 7000, (Program, char*))                                        \
  X(nvrtcGetPTXSize, 7000, (Program, size_t*))                                         \
  X(nvrtcGetPTX, 7000, (Program, char*))                                               \
  X(nvrtcGetCUBINSize, 11010, (Program, size_t*))                                      \
  X(nvrtcGetCUBIN, 11010, (Program, char*))

}  // namespace execplace::cu
