// Compiles only if native/driver/cuda_abi.h agrees with the real headers.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

#include "driver/cuda_abi.h"

#if __has_include(<nvrtc.h>)
#include <nvrtc.h>
#endif

namespace execplace::cu {

// A type of theirs as we spell it: enumerations are int.
template <class T>
struct Ours : std::conditional<std::is_enum_v<T>, int, T> {};
template <>
struct Ours<CUdevResource> : std::type_identity<Resource> {};
template <class T>
struct Ours<T*> : std::add_pointer<typename Ours<T>::type> {};
template <class T>
struct Ours<const T> : std::add_const<typename Ours<T>::type> {};
template <class Returned, class... Parameters>
struct Ours<Returned(Parameters...)>
    : std::type_identity<typename Ours<Returned>::type(typename Ours<Parameters>::type...)> {};

#define CHECK_CONSTANT(name, theirs, value) static_assert(name == theirs);
#define CHECK_DRIVER_CALL(name, since, parameters) \
  static_assert(std::is_same_v<Ours<PFN_##name##_v##since>::type, Result(*) parameters>);
#define CHECK_NVRTC_CALL(name, since, parameters) \
  static_assert(std::is_same_v<Ours<decltype(name)>::type, Result parameters>);

EXECPLACE_CUDA_CONSTANTS(CHECK_CONSTANT)
EXECPLACE_DRIVER_CALLS(CHECK_DRIVER_CALL)
#if __has_include(<nvrtc.h>)
EXECPLACE_NVRTC_CALLS(CHECK_NVRTC_CALL)
#endif

static_assert(sizeof(Resource) == sizeof(CUdevResource));
static_assert(alignof(Resource) >= alignof(CUdevResource));
static_assert(offsetof(Resource, smCount) == offsetof(CUdevResource, sm.smCount));

}  // namespace execplace::cu
