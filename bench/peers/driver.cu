// What a careful programmer gets from the driver alone: one stream, in program order, with no scheduler.
#include <cuda.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "../kernels.cu"
#include "graph_file.h"
#include "protocol.h"

#define CHECK(call) bench::Check((call), #call)

namespace bench {

inline void Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw std::runtime_error(std::string(call) + " failed with " + (name ? name : "an unknown error"));
}

inline void Check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  throw std::runtime_error(std::string(call) + " failed with " + cudaGetErrorName(result));
}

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

  CUstream stream = nullptr;
  CUfunction mix_kernel = nullptr;
  CUfunction invert_kernel = nullptr;
};

void Submit(const Gpu& gpu, CUdeviceptr buffers, Task task) {
  CUdeviceptr output = buffers + task.output * kBufferBytes;
  CUdeviceptr inputs[3] = {};
  for (unsigned i = 0; i < task.input_count; ++i) inputs[i] = buffers + task.inputs[i] * kBufferBytes;
  void* arguments[] = {&task.salt, &task.keep, &output, &inputs[0], &inputs[1], &inputs[2]};
  gpu.Launch(gpu.mix_kernel, 1, kBufferWords, arguments);
}

void TimeGraph(const Gpu& gpu, const Graph& graph, unsigned rounds, bool wait_for_each) {
  const std::size_t bytes = graph.buffer_count * kBufferBytes;
  CUdeviceptr buffers = 0;
  CHECK(cuMemAlloc(&buffers, bytes));
  gpu.Upload(buffers, graph.initial.data(), bytes);

  std::vector<double> seconds;
  for (unsigned round = 0; round < rounds; ++round) {
    seconds.push_back(Seconds([&] {
      for (const Task& task : graph.tasks) {
        Submit(gpu, buffers, task);
        if (wait_for_each) gpu.Wait();
      }
      if (!wait_for_each) gpu.Wait();
    }));
  }

  std::vector<unsigned> contents(graph.initial.size());
  gpu.Download(contents.data(), buffers, bytes);
  CHECK(cuMemFree(buffers));
  PrintSample(graph.name, seconds, contents);
}

// It changes with the round, so a copy that was left out cannot pass on an earlier round's bytes.
unsigned Pattern(unsigned index, unsigned round) { return index * 0x9e3779b1u + round; }

void TimeCopies(const Gpu& gpu, const std::string& memory, unsigned* host, unsigned count, unsigned rounds) {
  constexpr unsigned kBlock = 256;
  const std::size_t bytes = count * sizeof(unsigned);
  CUdeviceptr device = 0;
  CHECK(cuMemAlloc(&device, bytes));

  std::vector<double> uploads;
  std::vector<double> downloads;
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned i = 0; i < count; ++i) host[i] = Pattern(i, round);
    uploads.push_back(Seconds([&] { gpu.Upload(device, host, bytes); }));
    void* arguments[] = {&count, &device};
    gpu.Launch(gpu.invert_kernel, (count + kBlock - 1) / kBlock, kBlock, arguments);
    gpu.Wait();
    downloads.push_back(Seconds([&] { gpu.Download(host, device, bytes); }));
    for (unsigned i = 0; i < count; ++i) {
      if (host[i] != ~Pattern(i, round)) {
        throw std::runtime_error("word " + std::to_string(i) + " came back wrong from " + memory + " copies");
      }
    }
  }

  CHECK(cuMemFree(device));
  PrintSample(memory + "-upload", uploads);
  PrintSample(memory + "-download", downloads);
}

void TimeTransfers(const Gpu& gpu, std::size_t bytes, unsigned rounds) {
  const auto count = static_cast<unsigned>(bytes / sizeof(unsigned));
  void* pinned = nullptr;
  CHECK(cuMemHostAlloc(&pinned, bytes, 0));
  TimeCopies(gpu, "pinned", static_cast<unsigned*>(pinned), count, rounds);
  CHECK(cuMemFreeHost(pinned));

  std::vector<unsigned> pageable(count);
  TimeCopies(gpu, "pageable", pageable.data(), count, rounds);
}

void ServeDriver(const Request& request) {
  const Gpu gpu;
  for (const std::string& operand : request.operands) {
    if (request.section == "transfers") {
      TimeTransfers(gpu, std::stoull(operand), request.rounds);
    } else if (request.section == "graphs" || request.section == "latency") {
      TimeGraph(gpu, ReadGraph(operand), request.rounds, request.section == "latency");
    } else {
      throw std::runtime_error("unknown section " + request.section);
    }
  }
}

}  // namespace bench

int main(int argc, char** argv) { return bench::Serve(argc, argv, bench::ServeDriver); }
