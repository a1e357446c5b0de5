// The driver table: the only way to the CUDA driver, or to the simulator in its place.
#pragma once

#include <string>

#include "driver/cuda_abi.h"
#include "driver/error.h"

namespace execplace {

// Whether the result means that a kernel has faulted. Every later call on the device gives the same result.
bool isFault(cu::Result result);

Error driverError(const char* call, cu::Result result);
Error missingCall(const char* call, int since);

template <class Signature>
struct Call;

template <class... Parameters>
struct Call<cu::Result(Parameters...)> {
  const char* name;
  int since;
  cu::Result (*address)(Parameters...) = nullptr;

  bool isPresent() const { return address != nullptr; }

  // Returns the result and never throws. For destructors, and for calls whose failure the caller expects.
  cu::Result attempt(Parameters... arguments) const noexcept {
    return isPresent() ? address(arguments...) : cu::kNotSupported;
  }

  // Tries a second time if the first fails. For a call whose failure would leak resources or leave the wrong
  // context current, where there is nobody to report it to.
  cu::Result attemptTwice(Parameters... arguments) const noexcept {
    return attempt(arguments...) == cu::kSuccess ? cu::kSuccess : attempt(arguments...);
  }

  void operator()(Parameters... arguments) const {
    if (!isPresent()) throw missingCall(name, since);
    if (const cu::Result result = address(arguments...)) throw driverError(name, result);
  }
};

namespace cu {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration
#define EXECPLACE_DECLARE_CALL(name, since, parameters) Call<Result parameters> name{#name, since};

struct Driver {
  EXECPLACE_ALL_DRIVER_CALLS(EXECPLACE_DECLARE_CALL)
  int version = 0;
  int queues = 0;             // hardware queues in each context
  void* simulator = nullptr;  // the simulator's library, which provides NVRTC too; null on a real driver
};

struct Nvrtc {
  EXECPLACE_NVRTC_CALLS(EXECPLACE_DECLARE_CALL)
};

#undef EXECPLACE_DECLARE_CALL

}  // namespace cu

// Opens the driver at the first call, for the whole process. Throws NO_DEVICE, with the reason.
const cu::Driver& driver();

// Whether driver() has been called and has succeeded.
bool isDriverOpen();

int deviceAttribute(int which, cu::Device device);

}  // namespace execplace
