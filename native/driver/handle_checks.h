// Checks on raw handles and addresses from other libraries, made before they are trusted.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "driver/driver.h"

namespace execplace {

inline bool isMapped(uintptr_t address) {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(address & -page), 1, &resident) == 0;
}

inline Error notLive(const std::string& kind, const std::string& reason) {
  return {"INVALID_ARGUMENT", "The handle is not a live " + kind + ": " + reason};
}

// The driver dereferences whatever it is given. This catches the commonest wrong values before it crashes.
inline void requireMapped(const void* handle, const char* kind) {
  if (!isMapped(reinterpret_cast<uintptr_t>(handle))) throw notLive(kind, "nothing is mapped at its address");
}

// Makes a driver call that fails only if the handle is bad, and reports a failure as an invalid argument.
template <class Signature, class... Arguments>
void probe(const char* kind, const Call<Signature>& call, Arguments... arguments) {
  try {
    call(arguments...);
  } catch (const Error& error) {
    if (std::string_view(error.code()) != "CUDA_ERROR") throw;
    throw notLive(kind, error.what());
  }
}

}  // namespace execplace
