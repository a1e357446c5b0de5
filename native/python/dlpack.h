// DLPack capsules. Their destructors are written in C++ and not in Python, since they may run on any thread,
// and while a Python exception is propagating.
#pragma once

#include <cstdint>
#include <memory>

#include "python/claim.h"

namespace execplace::python {

// DLTensor
struct Tensor {
  void* data;
  int32_t deviceType;
  int32_t device;
  int32_t rank;
  uint8_t typeCode;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byteOffset;
};

void findCapsuleCalls(void* libpython);

// Call it with the GIL held. The capsule has its own copy of the description, and shares the claim. With no
// claim to keep the memory, it has a copy of that too, so the tensor must be on the host or empty.
void* toCapsule(const Tensor* tensor, const std::shared_ptr<Claim>* claim, bool isVersioned);

}  // namespace execplace::python
