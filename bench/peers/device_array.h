#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace bench {

inline void CheckCuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Also reports a launch that was refused.
inline void AwaitDevice() {
  CheckCuda(cudaGetLastError());
  CheckCuda(cudaDeviceSynchronize());
}

// Device memory that starts as zeros, in the order of the default stream.
template <typename Element>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t length) : length_(length) {
    Element* memory = nullptr;
    CheckCuda(cudaMalloc(&memory, length * sizeof(Element)));
    memory_.reset(memory);
    CheckCuda(cudaMemset(memory, 0, length * sizeof(Element)));
  }

  Element* data() const { return memory_.get(); }
  std::size_t length() const { return length_; }

  Element Read(std::size_t index) const {
    Element element{};
    CheckCuda(cudaMemcpy(&element, data() + index, sizeof(Element), cudaMemcpyDeviceToHost));
    return element;
  }

 private:
  std::unique_ptr<Element, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  std::size_t length_;
};

}  // namespace bench
