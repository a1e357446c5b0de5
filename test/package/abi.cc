// Compiles only if native/driver/cuda_abi.h agrees with the real headers. What is newer than they are is left
// out, unless CHECK_ALL is defined.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

#include "driver/cuda_abi.h"

#ifdef CHECK_ALL
#define HAS_CUDA(version) 1
#define HAS_NVRTC 1
#else
#define HAS_CUDA(version) (CUDA_VERSION >= (version))
#define HAS_NVRTC __has_include(<nvrtc.h>)
#endif

#if HAS_NVRTC
#include <nvrtc.h>
#endif

// A list's entries cannot be guarded one by one, so what the headers lack gets a stand-in. A qualified name
// such as ::PFN_cuInit_v2000 finds this namespace only if the global one has no such name.
namespace absent {
#define DECLARE_ABSENT_CALL(name, since, parameters) struct PFN_##name##_v##since;
EXECPLACE_ALL_DRIVER_CALLS(DECLARE_ABSENT_CALL)
}  // namespace absent
using namespace absent;

namespace execplace::cu {

#if !HAS_CUDA(12030)
constexpr int CU_GRAPH_NODE_TYPE_CONDITIONAL = kNodeTypeConditional;
constexpr int CU_GRAPH_COND_TYPE_WHILE = kConditionTypeWhile;
constexpr int CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC = kEdgeProgrammatic;
constexpr int CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC = kPortProgrammatic;
constexpr int CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER = kPortLaunchOrder;
#endif
#if !HAS_CUDA(12040)
constexpr int CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION = kInvalidResources;
constexpr int CU_DEV_RESOURCE_TYPE_SM = kResourceTypeSm;
constexpr int CU_GREEN_CTX_DEFAULT_STREAM = kGreenDefaultStream;
#endif

// A type of theirs as we spell it: enumerations are int.
template <class T>
struct Ours : std::conditional<std::is_enum_v<T>, int, T> {};
#if HAS_CUDA(12040)
template <>
struct Ours<CUdevResource> : std::type_identity<Resource> {};
#endif
template <>
struct Ours<CUDA_KERNEL_NODE_PARAMS_v2> : std::type_identity<KernelNode> {};
template <>
struct Ours<CUlaunchConfig> : std::type_identity<Launch> {};
template <>
struct Ours<CUlaunchAttributeValue> : std::type_identity<AttributeValue> {};
template <>
struct Ours<CUDA_MEMCPY3D> : std::type_identity<CopyNode> {};
#if HAS_CUDA(12030)
template <>
struct Ours<CUgraphNodeParams> : std::type_identity<ConditionalNode> {};
template <>
struct Ours<CUgraphEdgeData> : std::type_identity<Edge> {};
#endif
#if HAS_CUDA(13010)
template <>
struct Ours<CU_DEV_SM_RESOURCE_GROUP_PARAMS> : std::type_identity<SmGroup> {};
#endif
template <class T>
struct Ours<T*> : std::add_pointer<typename Ours<T>::type> {};
template <class T>
struct Ours<const T> : std::add_const<typename Ours<T>::type> {};
template <class Returned, class... Parameters>
struct Ours<Returned(Parameters...)>
    : std::type_identity<typename Ours<Returned>::type(typename Ours<Parameters>::type...)> {};

#define CHECK_CONSTANT(name, theirs, value) static_assert(name == theirs);
#define CHECK_DRIVER_CALL(name, since, parameters) \
  static_assert(!HAS_CUDA(since) ||                \
                std::is_same_v<Ours<::PFN_##name##_v##since>::type, Result(*) parameters>);
#define CHECK_NVRTC_CALL(name, since, parameters) \
  static_assert(std::is_same_v<Ours<decltype(name)>::type, Result parameters>);

EXECPLACE_CUDA_CONSTANTS(CHECK_CONSTANT)
EXECPLACE_ALL_DRIVER_CALLS(CHECK_DRIVER_CALL)
#if HAS_NVRTC
EXECPLACE_NVRTC_CONSTANTS(CHECK_CONSTANT)
EXECPLACE_NVRTC_CALLS(CHECK_NVRTC_CALL)
#endif

#if HAS_CUDA(12040)
static_assert(sizeof(Resource) == sizeof(CUdevResource));
static_assert(alignof(Resource) >= alignof(CUdevResource));
static_assert(offsetof(Resource, smCount) == offsetof(CUdevResource, sm.smCount));
#endif

#define CHECK_FIELD(Our, ours, Their, theirs)                     \
  static_assert(offsetof(Our, ours) == offsetof(Their, theirs) && \
                sizeof(Our{}.ours) == sizeof(Their{}.theirs))

static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
static_assert(alignof(KernelNode) == alignof(CUDA_KERNEL_NODE_PARAMS_v2));
CHECK_FIELD(KernelNode, function, CUDA_KERNEL_NODE_PARAMS_v2, func);
CHECK_FIELD(KernelNode, grid[0], CUDA_KERNEL_NODE_PARAMS_v2, gridDimX);
CHECK_FIELD(KernelNode, grid[1], CUDA_KERNEL_NODE_PARAMS_v2, gridDimY);
CHECK_FIELD(KernelNode, grid[2], CUDA_KERNEL_NODE_PARAMS_v2, gridDimZ);
CHECK_FIELD(KernelNode, block[0], CUDA_KERNEL_NODE_PARAMS_v2, blockDimX);
CHECK_FIELD(KernelNode, block[1], CUDA_KERNEL_NODE_PARAMS_v2, blockDimY);
CHECK_FIELD(KernelNode, block[2], CUDA_KERNEL_NODE_PARAMS_v2, blockDimZ);
CHECK_FIELD(KernelNode, sharedBytes, CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes);
CHECK_FIELD(KernelNode, arguments, CUDA_KERNEL_NODE_PARAMS_v2, kernelParams);
CHECK_FIELD(KernelNode, extra, CUDA_KERNEL_NODE_PARAMS_v2, extra);
CHECK_FIELD(KernelNode, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
CHECK_FIELD(KernelNode, context, CUDA_KERNEL_NODE_PARAMS_v2, ctx);

static_assert(sizeof(Launch) == sizeof(CUlaunchConfig));
CHECK_FIELD(Launch, grid[0], CUlaunchConfig, gridDimX);
CHECK_FIELD(Launch, block[0], CUlaunchConfig, blockDimX);
CHECK_FIELD(Launch, sharedBytes, CUlaunchConfig, sharedMemBytes);
CHECK_FIELD(Launch, stream, CUlaunchConfig, hStream);
CHECK_FIELD(Launch, attributes, CUlaunchConfig, attrs);
CHECK_FIELD(Launch, attributeCount, CUlaunchConfig, numAttrs);

static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
CHECK_FIELD(LaunchAttribute, id, CUlaunchAttribute, id);
CHECK_FIELD(LaunchAttribute, value, CUlaunchAttribute, value);
CHECK_FIELD(LaunchAttribute, value.words[0], CUlaunchAttribute, value.cooperative);
CHECK_FIELD(LaunchAttribute, value.words[2], CUlaunchAttribute, value.clusterDim.z);

static_assert(sizeof(CopyNode) == sizeof(CUDA_MEMCPY3D));
static_assert(alignof(CopyNode) == alignof(CUDA_MEMCPY3D));
CHECK_FIELD(CopyNode, from.origin[0], CUDA_MEMCPY3D, srcXInBytes);
CHECK_FIELD(CopyNode, from.origin[3], CUDA_MEMCPY3D, srcLOD);
CHECK_FIELD(CopyNode, from.memoryType, CUDA_MEMCPY3D, srcMemoryType);
CHECK_FIELD(CopyNode, from.host, CUDA_MEMCPY3D, srcHost);
CHECK_FIELD(CopyNode, from.address, CUDA_MEMCPY3D, srcDevice);
CHECK_FIELD(CopyNode, from.array, CUDA_MEMCPY3D, srcArray);
CHECK_FIELD(CopyNode, from.reserved, CUDA_MEMCPY3D, reserved0);
CHECK_FIELD(CopyNode, from.pitch, CUDA_MEMCPY3D, srcPitch);
CHECK_FIELD(CopyNode, from.height, CUDA_MEMCPY3D, srcHeight);
CHECK_FIELD(CopyNode, to.origin[0], CUDA_MEMCPY3D, dstXInBytes);
CHECK_FIELD(CopyNode, to.memoryType, CUDA_MEMCPY3D, dstMemoryType);
CHECK_FIELD(CopyNode, to.host, CUDA_MEMCPY3D, dstHost);
CHECK_FIELD(CopyNode, to.address, CUDA_MEMCPY3D, dstDevice);
CHECK_FIELD(CopyNode, bytes, CUDA_MEMCPY3D, WidthInBytes);
CHECK_FIELD(CopyNode, height, CUDA_MEMCPY3D, Height);
CHECK_FIELD(CopyNode, depth, CUDA_MEMCPY3D, Depth);

#if HAS_CUDA(12030)
static_assert(sizeof(ConditionalNode) == sizeof(CUgraphNodeParams));
static_assert(alignof(ConditionalNode) == alignof(CUgraphNodeParams));
// With no padding, initializing the members zeroes every byte that the driver requires to be zero.
static_assert(std::has_unique_object_representations_v<ConditionalNode>);
CHECK_FIELD(ConditionalNode, nodeType, CUgraphNodeParams, type);
CHECK_FIELD(ConditionalNode, reserved, CUgraphNodeParams, reserved0);
CHECK_FIELD(ConditionalNode, condition, CUgraphNodeParams, conditional.handle);
CHECK_FIELD(ConditionalNode, conditionType, CUgraphNodeParams, conditional.type);
CHECK_FIELD(ConditionalNode, bodyCount, CUgraphNodeParams, conditional.size);
CHECK_FIELD(ConditionalNode, bodies, CUgraphNodeParams, conditional.phGraph_out);
CHECK_FIELD(ConditionalNode, context, CUgraphNodeParams, conditional.ctx);

static_assert(sizeof(Edge) == sizeof(CUgraphEdgeData));
CHECK_FIELD(Edge, fromPort, CUgraphEdgeData, from_port);
CHECK_FIELD(Edge, toPort, CUgraphEdgeData, to_port);
CHECK_FIELD(Edge, type, CUgraphEdgeData, type);
#endif

#if HAS_CUDA(13010)
static_assert(sizeof(SmGroup) == sizeof(CU_DEV_SM_RESOURCE_GROUP_PARAMS));
static_assert(alignof(SmGroup) == alignof(CU_DEV_SM_RESOURCE_GROUP_PARAMS));
CHECK_FIELD(SmGroup, smCount, CU_DEV_SM_RESOURCE_GROUP_PARAMS, smCount);
CHECK_FIELD(SmGroup, coscheduledSms, CU_DEV_SM_RESOURCE_GROUP_PARAMS, coscheduledSmCount);
CHECK_FIELD(SmGroup, preferredCoscheduledSms, CU_DEV_SM_RESOURCE_GROUP_PARAMS, preferredCoscheduledSmCount);
CHECK_FIELD(SmGroup, flags, CU_DEV_SM_RESOURCE_GROUP_PARAMS, flags);
#endif

}  // namespace execplace::cu
