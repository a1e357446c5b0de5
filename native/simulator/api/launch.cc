// Launching a kernel.
#include "simulator/api/launch.h"

#include "simulator/api/entry.h"
#include "simulator/engine/kernel_work.h"

namespace execplace::simulator {
namespace {

// A launch also accepts a CUkernel, even cast to a CUfunction, and then uses its function in the context.
std::shared_ptr<Function> functionToLaunch(Machine& machine, const cu::KernelNode& parameters,
                                           const Context& context) {
  cu::Function handle = parameters.function;
  const auto kernel = handle != nullptr ? reinterpret_cast<cu::Kernel>(handle) : parameters.kernel;
  if (handle == nullptr || machine.kernels.wasIssued(kernel)) {
    handle = machine.functionIn(context, machine.kernels.at(kernel));
  }
  auto function = machine.functions.at(handle);
  require(function->family == context.family, kInvalidHandle);
  return function;
}

void requireWithinLimits(const host::Launch& launch, const Function& function) {
  for (size_t axis = 0; axis < 3; ++axis) {
    require(launch.grid[axis] > 0 && launch.grid[axis] <= kMaxGrid[axis]);
    require(launch.block[axis] > 0 && launch.block[axis] <= kMaxBlock[axis]);
  }
  require(launch.block[0] * launch.block[1] * launch.block[2] <= kMaxThreadsPerBlock);
  require(launch.sharedBytes <= function.maxDynamicSharedBytes);
}

}  // namespace

Node kernelIn(Machine& machine, const std::shared_ptr<Context>& context, const cu::KernelNode& parameters,
              cu::Stream stream) {
  const auto function = functionToLaunch(machine, parameters, *context);
  require(parameters.extra == nullptr, kNotSupported);

  host::Launch launch;
  launch.grid = std::to_array(parameters.grid);
  launch.block = std::to_array(parameters.block);
  launch.sharedBytes = parameters.sharedBytes;
  launch.arguments = parameters.arguments;
  requireWithinLimits(launch, *function);

  const Kernel& kernel = *function->kernel;
  auto work = std::make_shared<KernelWork>(kernel.label, kernel.code, launch, context->smIds, machine.memory);
  for (const auto& [id, confinement] : machine.confinements) work->offer(confinement, stream);
  return {std::move(work), context, kernel.library};
}

EXECPLACE_EXPORT Result cuLaunchKernel(cu::Function handle, unsigned gridX, unsigned gridY, unsigned gridZ,
                                       unsigned blockX, unsigned blockY, unsigned blockZ,
                                       unsigned sharedBytes, cu::Stream streamHandle, void** arguments,
                                       void** extra) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.streamForWork(streamHandle);
    const cu::KernelNode parameters{
        handle, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, arguments, extra, nullptr,
        nullptr};
    // The stream decides the SMs, whichever context of its family is current.
    machine.submit(*stream, kernelIn(machine, stream->context, parameters, streamHandle));
  });
}

}  // namespace execplace::simulator
