// The graphs on CUDASTF's stream backend.
// CUDASTF 3.2 names NVTX functions even when its ranges are compiled out, but then omits their header.
#include <nvtx3/nvToolsExt.h>

#include <cuda/experimental/stf.cuh>

#include <array>
#include <stdexcept>
#include <vector>

#include "../kernels.cu"
#include "graph_file.h"
#include "protocol.h"

namespace bench {

namespace stf = cuda::experimental::stf;
using stf::cuda_safe_call;
using Words = stf::slice<unsigned>;

class GraphRun {
 public:
  // The data has a shape and no host copy, so CUDASTF has nothing to pin, fetch or write back.
  explicit GraphRun(const Graph& graph) {
    buffers_.reserve(graph.buffer_count);
    for (std::size_t i = 0; i < graph.buffer_count; ++i) {
      buffers_.push_back(context_.logical_data(stf::shape_of<Words>(std::size_t{kBufferWords})));
      const unsigned* initial = &graph.initial[i * kBufferWords];
      context_.task(device_, buffers_[i].write())->*[=](cudaStream_t stream, auto words) {
        cuda_safe_call(
            cudaMemcpyAsync(words.data_handle(), initial, kBufferBytes, cudaMemcpyHostToDevice, stream));
      };
    }
    Wait();
  }

  // Typed dependencies are CUDASTF's usual form, and need an instantiation for each count of inputs.
  void Submit(const Task& task) {
    const auto input = [&](int i) { return buffers_[task.inputs[i]].read(); };
    switch (task.input_count) {
      case 0:
        return Launch(task);
      case 1:
        return Launch(task, input(0));
      case 2:
        return Launch(task, input(0), input(1));
      default:
        return Launch(task, input(0), input(1), input(2));
    }
  }

  // A fence, unlike finalize(), keeps the context and its allocations for the next round.
  void Wait() { cuda_safe_call(cudaStreamSynchronize(context_.fence())); }

  std::vector<unsigned> Finish() {
    std::vector<unsigned> contents(buffers_.size() * kBufferWords);
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      unsigned* target = &contents[i * kBufferWords];
      context_.task(device_, buffers_[i].read())->*[=](cudaStream_t stream, auto words) {
        cuda_safe_call(
            cudaMemcpyAsync(target, words.data_handle(), kBufferBytes, cudaMemcpyDeviceToHost, stream));
      };
    }
    Wait();
    context_.finalize();
    return contents;
  }

 private:
  template <typename... Reads>
  void Launch(const Task& task, Reads... reads) {
    auto& output = buffers_[task.output];
    context_.task(device_, task.keep ? output.rw() : output.write(), std::move(reads)...)
            ->*[&](cudaStream_t stream, auto out, auto... in) {
                  const std::array<const unsigned*, 3> inputs{in.data_handle()...};
                  mix<<<1, kBufferWords, 0, stream>>>(task.salt, task.keep, out.data_handle(), inputs[0],
                                                      inputs[1], inputs[2]);
                };
  }

  stf::stream_ctx context_;
  // Naming the place saves each task a cudaGetDevice.
  stf::exec_place device_ = stf::exec_place::device(0);
  std::vector<stf::logical_data<Words>> buffers_;
};

void TimeGraph(const Graph& graph, unsigned rounds) {
  GraphRun run(graph);
  // CUDASTF checks its own calls, and may leave behind an error that it chose to tolerate.
  static_cast<void>(cudaGetLastError());
  std::vector<double> seconds;
  for (unsigned round = 0; round < rounds; ++round) {
    seconds.push_back(Seconds([&] {
      for (const Task& task : graph.tasks) run.Submit(task);
      run.Wait();
    }));
    // The runtime remembers a failed launch, so checking here costs the timed loop nothing.
    cuda_safe_call(cudaGetLastError());
  }
  PrintSample(graph.name, seconds, run.Finish());
}

void ServeCudastf(const Request& request) {
  if (request.section != "graphs") throw std::runtime_error("unknown section " + request.section);
  cuda_safe_call(cudaSetDevice(0));
  for (const std::string& path : request.operands) TimeGraph(ReadGraph(path), request.rounds);
}

}  // namespace bench

int main(int argc, char** argv) { return bench::Serve(argc, argv, bench::ServeCudastf); }
