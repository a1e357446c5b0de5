#include "python/dlpack.h"

#include <dlfcn.h>

#include <vector>

namespace execplace::python {
namespace {

void* (*capsuleNew)(void* pointer, const char* name, void (*destructor)(void* capsule));
int (*capsuleIsValid)(void* capsule, const char* name);
void* (*capsuleGetPointer)(void* capsule, const char* name);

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
};

template <class Managed>
void* exportAs(const Tensor& tensor, std::shared_ptr<Claim> claim) {
  auto* whole = new Export<Managed>{{},
                                    {tensor.shape, tensor.shape + tensor.rank},
                                    {tensor.strides, tensor.strides + tensor.rank},
                                    std::move(claim)};
  Managed& managed = whole->managed;
  managed.tensor = tensor;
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
}

void* toCapsule(const Tensor* tensor, const std::shared_ptr<Claim>* claim, bool isVersioned) {
  return (isVersioned ? exportAs<Versioned> : exportAs<Plain>)(*tensor, claim ? *claim : nullptr);
}

}  // namespace execplace::python
