// The EXECPLACE_SIMULATOR_* environment variables.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace execplace::simulator {

struct Settings {
  int version = 13000;  // of CUDA, as cuDriverGetVersion gives it
  uint64_t devices = 1;
  uint64_t seed = 0;
  uint64_t bytesPerDevice = uint64_t{4} << 30;
  std::vector<std::string> withheldCalls;
  std::vector<std::string> errors;  // one for each malformed value, which keeps its default
};

// Read once, at the first call.
const Settings& settings();

}  // namespace execplace::simulator
