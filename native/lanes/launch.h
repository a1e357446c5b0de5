#pragma once

#include "driver/driver.h"
#include "lanes/command.h"

namespace execplace {

inline void launchKernel(LaunchConfig& kernel, uint32_t* arguments, cu::Stream stream) {
  const auto& grid = kernel.grid;
  const auto& block = kernel.block;
  driver().cuLaunchKernel(static_cast<cu::Function>(kernel.function), grid[0], grid[1], grid[2], block[0],
                          block[1], block[2], kernel.sharedBytes, stream, kernel.pointersInto(arguments),
                          nullptr);
}

}  // namespace execplace
