#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#define CHECK(call) bench::Check((call), #call)

namespace bench {

inline void Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(std::string(call) + " failed with " + (name ? name : "an unknown error"));
}

inline void Check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  throw std::runtime_error(std::string(call) + " failed with " + cudaGetErrorName(result));
}

}  // namespace bench
