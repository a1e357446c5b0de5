// A kernel launch, run on the CPU with every access checked and noted.
#pragma once

#include "host/host_kernel.h"
#include "simulator/engine/work.h"
#include "simulator/memory/confinement.h"

namespace execplace::simulator {

class KernelWork final : public Work {
 public:
  // Copies what `launch.arguments` point to. `smIds` takes the place of `launch.smIds`.
  KernelWork(const char* name, std::shared_ptr<const host::Kernel> code, const host::Launch& launch,
             std::shared_ptr<const std::vector<unsigned>> smIds, const AddressSpace& memory);

  // Checks the attribute against the launch, and takes it on. A kernel cannot see its cluster.
  void setAttribute(const cu::LaunchAttribute& attribute);

  // Takes the confinement on, if it is meant for this launch.
  void offer(const std::shared_ptr<Confinement>& confinement, cu::Stream stream);

  const char* name() const override { return name_; }
  Effects run(const Execution& self, const Device& device) const override;

 private:
  const char* name_;
  std::shared_ptr<const host::Kernel> code_;
  host::Launch launch_;
  std::shared_ptr<const std::vector<unsigned>> smIds_;
  const AddressSpace& memory_;
  std::vector<std::max_align_t> values_;
  std::vector<void*> arguments_;  // into values_
  std::shared_ptr<Confinement> confinement_;
};

}  // namespace execplace::simulator
