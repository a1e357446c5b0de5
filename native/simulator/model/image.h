// The "cubin" that passes from the simulator's NVRTC to its driver.
#pragma once

#include <string>
#include <string_view>

namespace execplace::simulator {

struct Image {
  std::string_view kernelName;
  std::string_view sharedObject;
};

std::string packImage(const Image& image);

// The views point into `data`. Refuses code for a real GPU as not supported, and anything else as invalid.
Image unpackImage(const char* data);

}  // namespace execplace::simulator
