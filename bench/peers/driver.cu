// What a careful programmer gets from the driver alone. `driver-loop` launches in program order on one
// stream, and `driver-graph` builds the loop's tasks into a graph, node by node, and instantiates it once.
#include <cuda.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "../kernels.cu"
#include "check.h"
#include "edges.h"
#include "jobs.h"
#include "protocol.h"
#include "sweeps/vector_pair.h"

namespace bench {

// Its handles last as long as the process.
struct Gpu {
  Gpu() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    // The runtime only finds the kernels that nvcc embedded. Every timed call goes to the driver.
    CHECK(cudaGetFuncBySymbol(&mix_kernel, reinterpret_cast<const void*>(mix)));
    CHECK(cudaGetFuncBySymbol(&mix_slowly_kernel, reinterpret_cast<const void*>(mix_slowly)));
    CHECK(cudaGetFuncBySymbol(&invert_kernel, reinterpret_cast<const void*>(invert)));
  }

  void Launch(CUfunction kernel, unsigned grid, unsigned block, void** arguments) const {
    CHECK(cuLaunchKernel(kernel, grid, 1, 1, block, 1, 1, 0, stream, arguments, nullptr));
  }

  void Upload(CUdeviceptr to, const void* from, std::size_t bytes) const {
    CHECK(cuMemcpyHtoDAsync(to, from, bytes, stream));
    Wait();
  }

  void Download(void* to, CUdeviceptr from, std::size_t bytes) const {
    CHECK(cuMemcpyDtoHAsync(to, from, bytes, stream));
    Wait();
  }

  void Wait() const { CHECK(cuStreamSynchronize(stream)); }

  CUfunction KernelOf(const Loop& loop) const { return loop.slow ? mix_slowly_kernel : mix_kernel; }

  CUstream stream = nullptr;
  CUfunction mix_kernel = nullptr;
  CUfunction mix_slowly_kernel = nullptr;
  CUfunction invert_kernel = nullptr;
};

// The arguments last as long as the call of `use`.
template <typename Use>
void WithArguments(CUdeviceptr buffers, Task task, Use&& use) {
  CUdeviceptr output = buffers + task.output * kBufferBytes;
  CUdeviceptr inputs[3] = {};
  for (unsigned i = 0; i < task.input_count; ++i) inputs[i] = buffers + task.inputs[i] * kBufferBytes;
  void* arguments[] = {&task.salt, &task.keep, &output, &inputs[0], &inputs[1], &inputs[2]};
  use(arguments);
}

std::vector<double> TimeLaunches(const Gpu& gpu, const Job& job, CUdeviceptr buffers) {
  const Loop& loop = job.loop;
  const auto launch = [&](void** arguments) {
    gpu.Launch(gpu.KernelOf(loop), loop.grid, loop.block, arguments);
  };
  return TimeRounds(
      job.rounds, loop.round_tasks, loop.wait_tasks,
      [&](std::size_t index) { WithArguments(buffers, loop.At(index), launch); }, [&] { gpu.Wait(); });
}

CUgraphExec BuildGraph(const Gpu& gpu, const Loop& loop, CUdeviceptr buffers) {
  CUDA_KERNEL_NODE_PARAMS params{};
  params.func = gpu.KernelOf(loop);
  params.gridDimX = loop.grid;
  params.blockDimX = loop.block;
  params.gridDimY = params.gridDimZ = params.blockDimY = params.blockDimZ = 1;

  CUgraph graph = nullptr;
  CHECK(cuGraphCreate(&graph, 0));
  const Predecessors predecessors = TransitiveReduction(InFewBranches(Conflicts(loop)));
  std::vector<CUgraphNode> nodes(loop.tasks.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::vector<CUgraphNode> after;
    for (const std::size_t earlier : predecessors[i]) after.push_back(nodes[earlier]);
    WithArguments(buffers, loop.tasks[i], [&](void** arguments) {
      params.kernelParams = arguments;
      CHECK(cuGraphAddKernelNode(&nodes[i], graph, after.data(), after.size(), &params));
    });
  }

  CUgraphExec executable = nullptr;
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  CHECK(cuGraphDestroy(graph));
  return executable;
}

std::vector<double> TimeGraph(const Gpu& gpu, const Job& job, CUdeviceptr buffers) {
  const CUgraphExec graph = BuildGraph(gpu, job.loop, buffers);
  std::vector<double> seconds =
      TimeGraphLaunches(job, [&] { CHECK(cuGraphLaunch(graph, gpu.stream)); }, [&] { gpu.Wait(); });
  CHECK(cuGraphExecDestroy(graph));
  return seconds;
}

void TimeLoop(const Gpu& gpu, const Job& job) {
  const std::size_t bytes = job.loop.buffer_count * kBufferBytes;
  CUdeviceptr buffers = 0;
  CHECK(cuMemAlloc(&buffers, bytes));
  gpu.Upload(buffers, job.loop.initial.data(), bytes);

  const auto seconds = (job.contender == "driver-graph" ? TimeGraph : TimeLaunches)(gpu, job, buffers);

  std::vector<unsigned> contents(job.loop.initial.size());
  gpu.Download(contents.data(), buffers, bytes);
  CHECK(cuMemFree(buffers));
  PrintSample(job.contender, job.name, seconds, contents);
}

// It changes with the round, so a copy that was left out cannot pass on an earlier round's bytes.
unsigned Pattern(unsigned index, unsigned round) { return index * 0x9e3779b1u + round; }

void TimeCopies(const Gpu& gpu, const Job& job, unsigned* host, unsigned count) {
  constexpr unsigned kBlock = 256;
  const std::size_t bytes = count * sizeof(unsigned);
  CUdeviceptr device = 0;
  CHECK(cuMemAlloc(&device, bytes));

  std::vector<double> uploads;
  std::vector<double> downloads;
  for (unsigned round = 0; round < job.rounds; ++round) {
    for (unsigned i = 0; i < count; ++i) host[i] = Pattern(i, round);
    uploads.push_back(Seconds([&] { gpu.Upload(device, host, bytes); }));
    void* arguments[] = {&count, &device};
    gpu.Launch(gpu.invert_kernel, (count + kBlock - 1) / kBlock, kBlock, arguments);
    gpu.Wait();
    downloads.push_back(Seconds([&] { gpu.Download(host, device, bytes); }));
    for (unsigned i = 0; i < count; ++i) {
      if (host[i] != ~Pattern(i, round)) {
        throw std::runtime_error("word " + std::to_string(i) + " came back wrong from " + job.name +
                                 " copies");
      }
    }
  }

  CHECK(cuMemFree(device));
  PrintSample(job.contender, job.name + "-upload", uploads);
  PrintSample(job.contender, job.name + "-download", downloads);
}

void TimeTransfers(const Gpu& gpu, const Job& job) {
  const auto count = static_cast<unsigned>(job.transfers.bytes / sizeof(unsigned));
  if (job.transfers.memory == "pinned") {
    void* pinned = nullptr;
    CHECK(cuMemHostAlloc(&pinned, job.transfers.bytes, 0));
    TimeCopies(gpu, job, static_cast<unsigned*>(pinned), count);
    CHECK(cuMemFreeHost(pinned));
  } else {
    std::vector<unsigned> pageable(count);
    TimeCopies(gpu, job, pageable.data(), count);
  }
}

void TimeDeviceCopies(const Gpu& gpu, const Job& job) {
  const Vectors& work = job.vectors;
  const VectorPair<float> pair(work);
  const auto from = reinterpret_cast<CUdeviceptr>(pair.x.data());
  const auto to = reinterpret_cast<CUdeviceptr>(pair.y.data());
  const auto copy = [&](std::size_t) {
    CHECK(cuMemcpyDtoDAsync(to, from, work.length * sizeof(float), gpu.stream));
  };
  const auto seconds = TimeRounds(job.rounds, work.round_calls, work.round_calls, copy, [&] { gpu.Wait(); });
  PrintSample(job.contender, job.name, seconds, std::vector{DotOf(pair)});
}

void ServeDriver(const std::vector<Job>& jobs) {
  const Gpu gpu;
  for (const Job& job : jobs) {
    if (job.kind == "loop") {
      TimeLoop(gpu, job);
    } else if (job.kind == "transfers") {
      TimeTransfers(gpu, job);
    } else if (job.kind == "vectors" && job.vectors.operation == "copy") {
      TimeDeviceCopies(gpu, job);
    } else {
      Refuse(job);
    }
  }
}

}  // namespace bench

int main() { return bench::Serve(bench::ServeDriver); }
