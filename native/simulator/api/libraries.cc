// Libraries, their kernels, and a kernel's function in each family of contexts.
#include <algorithm>

#include "simulator/api/entry.h"
#include "simulator/model/image.h"
#include "source_name.h"

namespace execplace::simulator {
namespace {

std::shared_ptr<Library> loadLibrary(const char* data) {
  try {
    return std::make_shared<Library>(unpackImage(data));
  } catch (const host::Unsupported& error) {
    printNotice(error.what());
    throw DriverError{kNotSupported};
  }
}

// Only a parameter's size is known. This is right for scalars and pointers, and may be too much for a struct.
size_t likelyAlignment(size_t size) { return std::clamp<size_t>(size & -size, 1, 8); }

std::shared_ptr<Function> usableFunction(const Machine& machine, cu::Function handle) {
  auto function = machine.functions.at(handle);
  function->device->requireHealthy();
  return function;
}

}  // namespace

EXECPLACE_EXPORT Result cuLibraryLoadData(cu::Library* handle, const void* image, int* /*jitOptions*/,
                                          void** /*jitValues*/, unsigned /*jitCount*/, int* /*options*/,
                                          void** /*values*/, unsigned /*count*/) {
  return driverCall(__func__, [&](Machine& machine) {
    require(handle != nullptr && image != nullptr);
    std::shared_ptr<Library> library;
    {
      const Unlocked unlocked(machine.mutex);
      library = loadLibrary(static_cast<const char*>(image));
    }
    library->label = machine.intern("a module");
    const auto kernels = library->code.kernels();
    for (const auto& code : kernels) {
      const char* label = machine.intern("kernel " + sourceNameOf(code->symbol()).name);
      library->kernels[code->symbol()] =
          machine.kernels.add(std::make_shared<Kernel>(Kernel{library, label, code, {}}));
      if (kernels.size() == 1) library->label = label;
    }
    *handle = machine.libraries.add(library);
  });
}

EXECPLACE_EXPORT Result cuLibraryUnload(cu::Library handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto library = machine.libraries.at(handle);
    // The check uses what the host has waited for, not what has run, so that the result does not depend on
    // how fast the kernel was.
    if (!machine.engine.hostKnows(library->launches)) {
      throw Misuse{kIllegalState, "library in use",
                   "unloads library " + hex(handle) + " without waiting for " + library->label};
    }
    if (machine.countExecsWith([&](const Node& node) { return node.library == library; }) > 0) {
      throw Misuse{
          kIllegalState, "library in use",
          "unloads library " + hex(handle) + " while an executable graph has a node of " + library->label};
    }
    library->isUnloaded = true;
    for (const auto& [symbol, kernel] : library->kernels) {
      for (const auto& [family, function] : machine.kernels.at(kernel)->functions)
        machine.functions.erase(function);
      machine.kernels.erase(kernel);
    }
    machine.libraries.erase(handle);

    std::optional<Conflict> pending;
    for (const auto& [symbol, region] : library->variables) {
      if (region->isFreed()) continue;  // with its context
      if (auto found = machine.engine.forget(*region)) pending = found;
      machine.memory.release(region);
    }
    if (pending) {
      throw Misuse{kIllegalState, "library in use",
                   "unloads library " + hex(handle) + " without waiting for " + pending->other.describe()};
    }
  });
}

EXECPLACE_EXPORT Result cuLibraryGetKernel(cu::Kernel* kernel, cu::Library handle, const char* name) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto library = machine.libraries.at(handle);
    require(name != nullptr);
    require(library->kernels.contains(name), kNotFound);
    pointee(kernel) = library->kernels.at(name);
  });
}

EXECPLACE_EXPORT Result cuLibraryGetGlobal(cu::Address* address, size_t* bytes, cu::Library handle,
                                           const char* name) {
  return driverCall(__func__, [&](Machine& machine) {
    const Region::Owner owner = machine.current()->asOwner();
    const auto library = machine.libraries.at(handle);
    require(name != nullptr && (address != nullptr || bytes != nullptr));
    if (!library->variables.contains(name)) {
      const std::span<std::byte> memory = library->code.expose(name);
      require(!memory.empty(), kNotFound);
      library->variables[name] =
          machine.memory.addVariable(memory, owner, std::make_shared<host::Module>(library->code));
    }
    const Region& region = *library->variables.at(name);
    require(region.owner.context == owner.context, kNotSupported);
    if (address != nullptr) *address = region.begin;
    if (bytes != nullptr) *bytes = region.bytes;
  });
}

EXECPLACE_EXPORT Result cuKernelGetParamInfo(cu::Kernel kernel, size_t index, size_t* offset, size_t* size) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.current();
    const std::span<const size_t> sizes = machine.kernels.at(kernel)->code->parameterSizes();
    require(index < sizes.size());
    size_t end = 0;
    for (const size_t bytes : sizes.first(index + 1)) {
      const size_t alignment = likelyAlignment(bytes);
      end = (end + alignment - 1) / alignment * alignment + bytes;
    }
    pointee(offset) = end - sizes[index];
    if (size != nullptr) *size = sizes[index];
  });
}

EXECPLACE_EXPORT Result cuKernelGetFunction(cu::Function* function, cu::Kernel kernel) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto found = machine.kernels.at(kernel);
    pointee(function) = machine.functionIn(*machine.current(), found);
  });
}

EXECPLACE_EXPORT Result cuFuncLoad(cu::Function function) {
  return driverCall(__func__, [&](Machine& machine) { usableFunction(machine, function); });
}

EXECPLACE_EXPORT Result cuFuncGetAttribute(int* value, int attribute, cu::Function handle) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto function = usableFunction(machine, handle);
    switch (attribute) {
      case cu::kFunctionMaxThreads:
        pointee(value) = kMaxThreadsPerBlock;
        break;
      case cu::kFunctionStaticSharedBytes:  // the host build does not tell
        pointee(value) = 0;
        break;
      case cu::kFunctionMaxDynamicSharedBytes:
        pointee(value) = static_cast<int>(function->maxDynamicSharedBytes);
        break;
      default:
        throw DriverError{kInvalidValue};
    }
  });
}

EXECPLACE_EXPORT Result cuFuncSetAttribute(cu::Function handle, int attribute, int value) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto function = usableFunction(machine, handle);
    require(attribute == cu::kFunctionMaxDynamicSharedBytes);
    require(value >= 0 && static_cast<unsigned>(value) <= kOptInSharedBytes);
    function->maxDynamicSharedBytes = value;
  });
}

}  // namespace execplace::simulator
