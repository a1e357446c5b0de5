// Launching a kernel.
#include "simulator/api/entry.h"
#include "simulator/engine/kernel_work.h"

namespace execplace::simulator {
namespace {

// A launch also takes a CUkernel, and then finds its function in the stream's context.
std::shared_ptr<Function> functionToLaunch(Machine& machine, cu::Function handle, const Context& context) {
  if (const auto kernel = reinterpret_cast<cu::Kernel>(handle); machine.kernels.wasIssued(kernel)) {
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

EXECPLACE_EXPORT Result cuLaunchKernel(cu::Function handle, unsigned gridX, unsigned gridY, unsigned gridZ,
                                       unsigned blockX, unsigned blockY, unsigned blockZ,
                                       unsigned sharedBytes, cu::Stream streamHandle, void** arguments,
                                       void** extra) {
  return driverCall(__func__, [&](Machine& machine) {
    const auto stream = machine.streamForWork(streamHandle);
    const auto function = functionToLaunch(machine, handle, *stream->context);
    require(extra == nullptr, kNotSupported);

    host::Launch launch;
    launch.grid = {gridX, gridY, gridZ};
    launch.block = {blockX, blockY, blockZ};
    launch.sharedBytes = sharedBytes;
    launch.arguments = arguments;
    requireWithinLimits(launch, *function);

    // The stream decides the SMs, whichever context of its family is current.
    Library& library = *function->library;
    auto work = std::make_unique<KernelWork>(library.label, library.code, launch, stream->context->smIds,
                                             machine.memory);
    library.launches.add(machine.submit(*stream, std::move(work)));
  });
}

}  // namespace execplace::simulator
