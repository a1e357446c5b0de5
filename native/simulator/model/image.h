// The "cubin" that passes from the simulator's NVRTC to its driver.
#pragma once

#include <string>
#include <string_view>

namespace execplace::simulator {

std::string packImage(std::string_view sharedObject);

// The shared object, within `data`. Refuses code for a real GPU as not supported, and anything else as
// invalid.
std::string_view unpackImage(const char* data);

}  // namespace execplace::simulator
