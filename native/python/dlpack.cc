#include "python/dlpack.h"

#include <dlfcn.h>

#include <cstddef>
#include <functional>
#include <new>
#include <numeric>
#include <vector>

namespace execplace::python {
namespace {

void* (*capsuleNew)(void* pointer, const char* name, void (*destructor)(void* capsule));
int (*capsuleIsValid)(void* capsule, const char* name);
void* (*capsuleGetPointer)(void* capsule, const char* name);
void* (*raiseMemoryError)();

// DLManagedTensor
struct Plain {
  static constexpr const char* kName = "dltensor";

  Tensor tensor{};
  void* manager = nullptr;
  void (*deleter)(Plain*) = nullptr;
};

// DLManagedTensorVersioned
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";

  uint32_t major = 1;
  uint32_t minor = 0;
  void* manager = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  uint64_t flags = 0;
  Tensor tensor{};
};

template <class Managed>
struct Export {
  Managed managed;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::shared_ptr<Claim> claim;
  std::vector<std::byte> copy;
};

std::vector<std::byte> contentsOf(const Tensor& tensor) {
  const auto* first = static_cast<const std::byte*>(tensor.data);
  return {first, first + std::accumulate(tensor.shape, tensor.shape + tensor.rank, int64_t{tensor.bits / 8},
                                         std::multiplies())};
}

template <class Managed>
void* exportAs(const Tensor& tensor, const std::shared_ptr<Claim>* claim) {
  auto* whole = new Export<Managed>{{},
                                    {tensor.shape, tensor.shape + tensor.rank},
                                    {tensor.strides, tensor.strides + tensor.rank},
                                    claim ? *claim : nullptr,
                                    claim ? std::vector<std::byte>() : contentsOf(tensor)};
  Managed& managed = whole->managed;
  managed.tensor = tensor;
  if (!claim) managed.tensor.data = whole->copy.data();
  managed.tensor.shape = whole->shape.data();
  managed.tensor.strides = whole->strides.data();
  managed.manager = whole;
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->manager); };

  // A consumer that takes the tensor renames the capsule, and calls the deleter itself. So the capsule's
  // destructor frees only a tensor that nobody took.
  return capsuleNew(&managed, Managed::kName, [](void* capsule) {
    if (!capsuleIsValid(capsule, Managed::kName)) return;
    auto* unused = static_cast<Managed*>(capsuleGetPointer(capsule, Managed::kName));
    unused->deleter(unused);
  });
}

template <class Function>
void find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

void findCapsuleCalls(void* libpython) {
  find(libpython, "PyCapsule_New", capsuleNew);
  find(libpython, "PyCapsule_IsValid", capsuleIsValid);
  find(libpython, "PyCapsule_GetPointer", capsuleGetPointer);
  find(libpython, "PyErr_NoMemory", raiseMemoryError);
}

void* toCapsule(const Tensor* tensor, const std::shared_ptr<Claim>* claim, bool isVersioned) {
  try {
    return (isVersioned ? exportAs<Versioned> : exportAs<Plain>)(*tensor, claim);
  } catch (const std::bad_alloc&) {
    return raiseMemoryError();
  }
}

}  // namespace execplace::python
