// The wrappers that every exported call goes through.
#pragma once

#include <type_traits>

#include "simulator/api/call_log.h"
#include "simulator/api/exports.h"
#include "simulator/model/machine.h"

namespace execplace::simulator {

// Turns the exception being handled into the result of a call.
Result resultOfException(std::string_view function) noexcept;

// Counts the call, fails it if a test said so, and lets no exception out. A body that returns nothing has
// succeeded.
template <class Body>
Result guarded(const char* symbol, Body body) noexcept {
  const std::string_view function = plainName(symbol);
  try {
    if (const Result planned = logCall(function); planned != kSuccess) return planned;
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return kSuccess;
    } else {
      return body();
    }
  } catch (...) {
    return resultOfException(function);
  }
}

// guarded(), for a call that needs cuInit. The body is given the machine, locked.
template <class Body>
Result driverCall(const char* symbol, Body body) noexcept {
  return guarded(symbol, [&] {
    Machine& machine = theMachine();
    const std::lock_guard lock(machine.mutex);
    require(machine.isInitialized, kNotInitialized);
    return body(machine);
  });
}

// driverCall(), for a call that CUDA forbids during a stream capture.
template <class Body>
Result unsafeCall(const char* symbol, Body body) noexcept {
  return driverCall(symbol, [&](Machine& machine) {
    machine.captures.requireUnsafeCallAllowed();
    return body(machine);
  });
}

}  // namespace execplace::simulator
