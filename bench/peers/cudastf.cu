// CUDASTF in four ways. `cudastf-stream` and `cudastf-graph` hand the plain loop to either backend, and
// `cudastf-once` has the graph backend instantiate the loop's tasks once, and launches that.
// `cudastf-raw` does the same with hand-written kernels, where the other ways use parallel_for.

// CUDASTF 3.2 names NVTX functions even when its ranges are compiled out, but then omits their header.
#include <nvtx3/nvToolsExt.h>

#include <cuda/experimental/stf.cuh>

#include <array>
#include <utility>
#include <vector>

#include "../kernels.cu"
#include "cholesky/tiled.h"
#include "cudastf/backend.h"
#include "cudastf/poisson.h"
#include "cudastf/vectors.h"
#include "jobs.h"
#include "protocol.h"

namespace bench {

// Logical data over device memory of our own, in equal parts. So CUDASTF has nothing to allocate, pin, fetch
// or write back, and its graphs hold no memory nodes.
template <typename Element>
class Buffers {
 public:
  template <typename Context>
  Buffers(Context& context, std::size_t count, std::size_t length) : length_(length) {
    cuda_safe_call(cudaMalloc(&memory_, count * length * sizeof(Element)));
    data_.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      data_.push_back(context.logical_data(Address(i), length, stf::data_place::device(0)));
    }
  }
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() { cudaFree(memory_); }

  auto& operator[](std::size_t index) { return data_[index]; }
  Element* Address(std::size_t index) const { return memory_ + index * length_; }

  std::vector<Element> Download() const {
    std::vector<Element> contents(data_.size() * length_);
    cuda_safe_call(
        cudaMemcpy(contents.data(), memory_, contents.size() * sizeof(Element), cudaMemcpyDefault));
    return contents;
  }

 private:
  Element* memory_ = nullptr;
  std::size_t length_;
  std::vector<stf::logical_data<stf::slice<Element>>> data_;
};

template <typename Context>
struct LoopRun {
  explicit LoopRun(const Loop& loop) : loop(loop), buffers(backend.context, loop.buffer_count, kBufferWords) {
    const std::size_t bytes = loop.buffer_count * kBufferBytes;
    cuda_safe_call(cudaMemcpy(buffers.Address(0), loop.initial.data(), bytes, cudaMemcpyDefault));
    cuda_safe_call(cudaDeviceSynchronize());
  }

  // Typed dependencies are CUDASTF's usual form, and need an instantiation for each count of inputs.
  void Submit(const Task& task) {
    const auto input = [&](int i) { return buffers[task.inputs[i]].read(); };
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

  template <typename... Reads>
  void Launch(const Task& task, Reads... reads) {
    const auto body = [&](auto launch, unsigned* out, auto... in) {
      const std::array<const unsigned*, 3> inputs{in...};
      return launch(loop.slow ? mix_slowly : mix, loop.grid, loop.block, task.salt, task.keep, out, inputs[0],
                    inputs[1], inputs[2]);
    };
    auto& output = buffers[task.output];
    backend.Submit(body, task.keep ? output.rw() : output.write(), std::move(reads)...);
  }

  const Loop& loop;
  Backend<Context> backend;
  Buffers<unsigned> buffers;
};

template <typename Context>
void TimeLoop(const Job& job) {
  LoopRun<Context> run(job.loop);
  const auto seconds = run.backend.Time(job.rounds, job.loop.round_tasks, job.loop.wait_tasks,
                                        [&](std::size_t index) { run.Submit(job.loop.At(index)); });
  PrintSample(job.contender, job.name, seconds, run.buffers.Download());
}

// instantiate() ends the context, in place of finalize(), and runs nothing.
void TimeInstantiatedOnce(const Job& job) {
  LoopRun<stf::graph_ctx> run(job.loop);
  const cudaStream_t stream = run.backend.context.pick_stream();
  for (const Task& task : job.loop.tasks) run.Submit(task);
  const auto graph = run.backend.context.instantiate();
  const auto seconds = TimeGraphLaunches(
      job, [&] { cuda_safe_call(cudaGraphLaunch(*graph, stream)); },
      [&] { cuda_safe_call(cudaStreamSynchronize(stream)); });
  PrintSample(job.contender, job.name, seconds, run.buffers.Download());
}

template <typename Context>
void TimeHeat(const Job& job) {
  const Heat& heat = job.heat;
  const auto size = static_cast<std::size_t>(heat.size);
  const dim3 block(heat.block_width, heat.block_height);
  const dim3 grid(heat.size / block.x, heat.size / block.y);
  Backend<Context> backend;
  Buffers<float> plates(backend.context, 2, size * size);
  heat_start<<<grid, block>>>(heat.size, heat.wavenumber, plates.Address(0));
  cuda_safe_call(cudaDeviceSynchronize());

  const auto step = [&](auto launch, const float* from, float* to) {
    return launch(heat_step, grid, block, heat.size, from, to);
  };
  const auto seconds = backend.Time(job.rounds, heat.round_steps, heat.round_steps, [&](std::size_t index) {
    backend.Submit(step, plates[index % 2].read(), plates[1 - index % 2].write());
  });

  const std::vector<float> cells = plates.Download();
  std::vector<float> diagonal(size);
  for (std::size_t i = 0; i < size; ++i) diagonal[i] = cells[i * (size + 1)];
  PrintSample(job.contender, job.name, seconds, diagonal);
}

template <typename Context>
void TimePlainly(const Job& job) {
  if (job.kind == "loop") return TimeLoop<Context>(job);
  if (job.kind == "heat") return TimeHeat<Context>(job);
  Refuse(job);
}

void ServeCudastf(const std::vector<Job>& jobs) {
  cuda_safe_call(cudaSetDevice(0));
  KeepPoolMemory();
  for (const Job& job : jobs) {
    if (job.contender == "cudastf-stream" && job.kind == "cholesky") {
      TimeTiledCholesky(job);
    } else if (job.contender == "cudastf-stream" && job.kind == "vectors") {
      TimeVectors(job);
    } else if (job.contender == "cudastf-stream" && job.kind == "poisson") {
      TimePoissonEagerly(job);
    } else if (job.contender == "cudastf-stream") {
      TimePlainly<stf::stream_ctx>(job);
    } else if (job.contender == "cudastf-graph") {
      TimePlainly<stf::graph_ctx>(job);
    } else if (job.contender == "cudastf-once" && job.kind == "loop") {
      TimeInstantiatedOnce(job);
    } else if ((job.contender == "cudastf-once" || job.contender == "cudastf-raw") && job.kind == "poisson") {
      TimePoissonInGraph(job, job.contender == "cudastf-raw");
    } else {
      Refuse(job);
    }
  }
}

}  // namespace bench

int main() { return bench::Serve(bench::ServeCudastf); }
