#pragma once

#include <functional>
#include <random>
#include <vector>

#include "../kernels.cu"
#include "gpu.h"
#include "settings.h"

namespace bench {

// Works in rounds, two of which are in flight. Each of a round's tasks adds 1 to one of the counts.
class Neighbour {
 public:
  Neighbour(const Settings& settings, Share share) : settings_(settings), share_(share) {
    const std::string& kind = settings.Text("neighbour.kind");
    if (kind == "chains") settings.Number("neighbour.isReplayed") ? OpenGraph() : OpenChains();
    if (kind == "transfers") OpenTransfers();
    if (kind == "churn") OpenChurn();
    if (kind == "sweeps") OpenSweeps();
    Require(round_ != nullptr, "there is no such neighbour");
    for (std::size_t i = 0; i < 2 * streams_.size(); ++i) events_.push_back(NewEvent());
  }

  // Gives the number of tasks, once all are over.
  std::size_t RunUntil(const std::function<bool()>& is_over) {
    std::size_t rounds = 0;
    for (; !is_over(); ++rounds) {
      cudaEvent_t* const events = &events_[rounds % 2 * streams_.size()];
      for (std::size_t i = 0; i < streams_.size(); ++i) CHECK(cudaEventSynchronize(events[i]));
      round_();
      CHECK(cudaGetLastError());
      for (std::size_t i = 0; i < streams_.size(); ++i) CHECK(cudaEventRecord(events[i], streams_[i]));
    }
    for (const cudaStream_t stream : streams_) CHECK(cudaStreamSynchronize(stream));
    tasks_ += rounds * round_tasks_;
    return rounds * round_tasks_;
  }

  void Verify() const {
    std::size_t sum = 0;
    for (const unsigned* count : counts_) sum += FirstOf(count);
    Require(sum == tasks_, "the neighbour's counts are wrong");
  }

 private:
  unsigned Number(const char* name) const { return settings_.Number(std::string("neighbour.") + name); }

  cudaStream_t AddStream() { return streams_.emplace_back(share_.NewStream()); }
  unsigned* AddCount(std::size_t bytes = 4) { return counts_.emplace_back(DeviceZeros(bytes)); }

  auto Spinner() const {
    return [blocks = Number("blocks"), threads = Number("threads"), nanoseconds = Number("nanoseconds")](
               unsigned* count, cudaStream_t stream, unsigned char* scratch = nullptr) {
      spin<<<blocks, threads, 0, stream>>>(nanoseconds, count, scratch);
    };
  }

  void OpenChains() {
    for (unsigned i = 0; i < Number("streams"); ++i) AddStream();
    for (unsigned i = 0; i < Number("chains"); ++i) AddCount();
    round_tasks_ = Number("roundTasks");
    round_ = [this, launch = Spinner()] {
      for (std::size_t i = 0; i < round_tasks_; ++i) {
        const std::size_t chain = i % counts_.size();
        launch(counts_[chain], streams_[chain % streams_.size()]);
      }
    };
  }

  // Captured nodes keep the partition of their stream.
  void OpenGraph() {
    OpenChains();
    const cudaEvent_t event = NewEvent();
    const auto order = [event](cudaStream_t earlier, cudaStream_t later) {
      CHECK(cudaEventRecord(event, earlier));
      CHECK(cudaStreamWaitEvent(later, event));
    };
    CHECK(cudaStreamBeginCapture(streams_[0], cudaStreamCaptureModeThreadLocal));
    for (std::size_t i = 1; i < streams_.size(); ++i) order(streams_[0], streams_[i]);
    round_();
    for (std::size_t i = 1; i < streams_.size(); ++i) order(streams_[i], streams_[0]);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaStreamEndCapture(streams_[0], &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    streams_.resize(1);
    round_ = [this, executable] { CHECK(cudaGraphLaunch(executable, streams_[0])); };
  }

  // One buffer goes up while the other comes down, and then the reverse.
  void OpenTransfers() {
    const std::size_t bytes = Number("bytes");
    const std::vector hosts{PinnedWords(bytes, 0), PinnedWords(bytes, 0)};
    const std::vector devices{DeviceZeros(bytes), DeviceZeros(bytes)};
    counts_ = {hosts[0], devices[1]};
    AddStream(), AddStream();
    round_tasks_ = 4;
    round_ = [=] {
      for (int task = 0; task < 4; ++task) {
        const int buffer = task % 2;
        const bool is_upload = buffer == task / 2;
        unsigned* const to = is_upload ? devices[buffer] : hosts[buffer];
        unsigned* const from = is_upload ? hosts[buffer] : devices[buffer];
        CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, streams_[buffer]));
        spin<<<1, 1, 0, streams_[buffer]>>>(0, to, nullptr);
      }
    };
  }

  // With the stream-ordered allocator, and a pool that keeps what it has.
  void OpenChurn() {
    cudaMemPool_t pool = nullptr;
    unsigned long long everything = ~0ULL;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
    round_tasks_ = Number("roundTasks");
    round_ = [this, stream = AddStream(), count = AddCount(), launch = Spinner(), most = Number("bytes"),
              random = std::minstd_rand(1)]() mutable {
      for (std::size_t i = 0; i < round_tasks_; ++i) {
        unsigned char* scratch = nullptr;
        CHECK(cudaMallocAsync(&scratch, 1 + random() % most, stream));
        launch(count, stream, scratch);
        CHECK(cudaFreeAsync(scratch, stream));
      }
    };
  }

  void OpenSweeps() {
    round_tasks_ = 1;
    round_ = [stream = AddStream(), quads = reinterpret_cast<uint4*>(AddCount(Number("bytes"))),
              half = Number("bytes") / 32, blocks = Number("blocks"),
              threads = Number("threads")] { sweep<<<blocks, threads, 0, stream>>>(half, quads); };
  }

  const Settings& settings_;
  Share share_;
  std::vector<cudaStream_t> streams_;
  std::vector<cudaEvent_t> events_;
  std::vector<unsigned*> counts_;
  std::function<void()> round_;
  std::size_t round_tasks_ = 0;
  std::size_t tasks_ = 0;
};

}  // namespace bench
