#include "host/host_kernel.h"
#include "host/run/shared_object.h"

namespace execplace::host {

Module::Module(std::string_view image) : object_(std::make_shared<SharedObject>(image)) {}

std::vector<std::shared_ptr<Kernel>> Module::kernels() const {
  std::vector<std::shared_ptr<Kernel>> kernels;
  for (const image::Entry* entry = object_->contents().entries; entry->symbol; ++entry) {
    kernels.push_back(std::make_shared<Kernel>(object_, *entry));
  }
  return kernels;
}

std::string Module::declarations() const {
  std::string text;
  for (const image::Variable* variable = object_->contents().variables; variable->symbol; ++variable) {
    if (!variable->address) continue;
    text.append(variable->space).append(" .b8 ").append(variable->symbol);
    text.append("[").append(std::to_string(variable->bytes)).append("];\n");
  }
  for (const auto& kernel : kernels()) text += kernel->declaration();
  return text;
}

std::span<std::byte> Module::expose(std::string_view symbol) {
  const image::Variable* variables = object_->contents().variables;
  for (size_t i = 0; variables[i].symbol; ++i) {
    if (variables[i].symbol != symbol || !variables[i].address) continue;
    object_->expose(i);
    return {static_cast<std::byte*>(const_cast<void*>(variables[i].address)), variables[i].bytes};
  }
  return {};
}

}  // namespace execplace::host
