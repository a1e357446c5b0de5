// The driver's result codes, and the exceptions that end a call with one.
#pragma once

#include <string>

#include "driver/cuda_abi.h"

namespace execplace::simulator {

using cu::Result;

// X(our name, the name in cuda.h, value, description). The simulator gives some only when told to fail.
#define EXECPLACE_SIMULATOR_RESULTS(X)                                                                    \
  X(kSuccess, CUDA_SUCCESS, 0, "no error")                                                                \
  X(kInvalidValue, CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                                       \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                                           \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3, "initialization error")                               \
  X(kDeinitialized, CUDA_ERROR_DEINITIALIZED, 4, "driver shutting down")                                  \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100, "no CUDA-capable device is detected")                           \
  X(kInvalidDevice, CUDA_ERROR_INVALID_DEVICE, 101, "invalid device ordinal")                             \
  X(kInvalidImage, CUDA_ERROR_INVALID_IMAGE, 200, "device kernel image is invalid")                       \
  X(kInvalidContext, CUDA_ERROR_INVALID_CONTEXT, 201, "invalid device context")                           \
  X(kNoBinary, CUDA_ERROR_NO_BINARY_FOR_GPU, 209, "no kernel image suits the device")                     \
  X(kContextInUse, CUDA_ERROR_CONTEXT_ALREADY_IN_USE, 216, "context is in use by another thread")         \
  X(kNoPeerAccess, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, 217, "the devices cannot be peers")                \
  X(kInvalidPtx, CUDA_ERROR_INVALID_PTX, 218, "a PTX JIT compilation failed")                             \
  X(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE, 400, "invalid resource handle")                            \
  X(kIllegalState, CUDA_ERROR_ILLEGAL_STATE, 401, "the operation is not possible in the present state")   \
  X(kNotFound, CUDA_ERROR_NOT_FOUND, 500, "named symbol not found")                                       \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600, "device not ready")                                             \
  X(kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")         \
  X(kOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701, "too many resources requested for launch")  \
  X(kLaunchTimeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702, "the launch timed out and was terminated")            \
  X(kAlreadyPeers, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704, "peer access is enabled already")         \
  X(kContextDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709, "context is destroyed")                      \
  X(kAssert, CUDA_ERROR_ASSERT, 710, "device-side assert triggered")                                      \
  X(kTooManyPeers, CUDA_ERROR_TOO_MANY_PEERS, 711, "the device has no room for another peer")             \
  X(kAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712, "memory is already registered")   \
  X(kNotRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, 713, "memory is not registered")               \
  X(kMisaligned, CUDA_ERROR_MISALIGNED_ADDRESS, 716, "misaligned address")                                \
  X(kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED, 719, "unspecified launch failure")                           \
  X(kNotPermitted, CUDA_ERROR_NOT_PERMITTED, 800, "operation not permitted")                              \
  X(kNotSupported, CUDA_ERROR_NOT_SUPPORTED, 801, "operation not supported")                              \
  X(kCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "not permitted during a capture")    \
  X(kCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901, "an error has spoiled the capture")  \
  X(kCaptureIsolation, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905, "a capture waits for work outside it")   \
  X(kCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906, "the legacy stream waits for a capture")   \
  X(kCaptureWrongThread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908, "another thread began the capture") \
  X(kInvalidResourceType, CUDA_ERROR_INVALID_RESOURCE_TYPE, 914, "invalid resource type")                 \
  X(kInvalidResources, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, 915, "invalid resource configuration")  \
  X(kUnknown, CUDA_ERROR_UNKNOWN, 999, "unknown error")

#define EXECPLACE_DEFINE_RESULT(name, theirs, value, description) inline constexpr Result name = value;
EXECPLACE_SIMULATOR_RESULTS(EXECPLACE_DEFINE_RESULT)
#undef EXECPLACE_DEFINE_RESULT

// Ends a call with an error, as the real driver would.
struct DriverError {
  Result result;
};

// Ends a call with an error and a violation, where the real driver might crash or carry on.
struct Misuse {
  Result result;
  const char* kind;
  std::string detail;  // continues a sentence that starts with the call's name
};

inline void require(bool condition, Result otherwise = kInvalidValue) {
  if (!condition) throw DriverError{otherwise};
}

// Dereferences a caller's pointer, and fails the call if it is null.
template <class T>
T& pointee(T* pointer) {
  if (pointer == nullptr) throw DriverError{kInvalidValue};
  return *pointer;
}

}  // namespace execplace::simulator
