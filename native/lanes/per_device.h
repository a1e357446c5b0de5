#pragma once

#include <map>
#include <mutex>

namespace execplace {

// The process's one State for this device. It is never destroyed, since lanes may still run at exit.
template <class State>
State& perDevice(int device) {
  static auto* const mutex = new std::mutex;
  static auto* const byDevice = new std::map<int, State>;
  const std::lock_guard lock(*mutex);
  return (*byDevice)[device];
}

}  // namespace execplace
