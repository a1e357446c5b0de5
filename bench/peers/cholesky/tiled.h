// The tasks of examples/cholesky/cholesky.ts, in the same order, on CUDASTF's stream backend.
#pragma once

#include <array>
#include <cuda/experimental/stf.cuh>
#include <map>
#include <utility>
#include <vector>

#include "problem.h"

namespace bench {

namespace stf = cuda::experimental::stf;

// CUDASTF's tasks have no priorities, but one can be given a stream. These are as many, and as urgent, as
// those that execplace takes for priority 1.
class UrgentStreams {
 public:
  UrgentStreams() {
    for (auto& stream : streams_) CheckCuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1));
  }
  UrgentStreams(const UrgentStreams&) = delete;
  UrgentStreams& operator=(const UrgentStreams&) = delete;
  ~UrgentStreams() {
    for (const auto& stream : streams_) cudaStreamDestroy(stream);
  }

  cudaStream_t Next() { return streams_[turn_++ % streams_.size()]; }

 private:
  std::array<cudaStream_t, 4> streams_{};
  std::size_t turn_ = 0;
};

class TiledCholesky {
 public:
  // The logical data lies over the problem's device memory, so CUDASTF has nothing to allocate or move.
  TiledCholesky(const Libraries& libraries, const Problem& problem, bool prioritized)
      : libraries_(libraries),
        problem_(problem),
        prioritized_(prioritized),
        workspace_(Wrap(problem.workspace().data(), problem.workspace().length())) {
    for (const Tile& tile : problem.tiles()) {
      tiles_.push_back(Wrap(tile.data, static_cast<std::size_t>(tile.rows) * tile.columns));
    }
    for (std::size_t k = 0; k < problem.infos().length(); ++k) {
      infos_.push_back(Wrap(problem.infos().data() + k, 1));
    }
  }

  void Factorize() {
    const std::size_t count = infos_.size();
    for (std::size_t k = 0; k < count; ++k) {
      Potrf(k);
      for (std::size_t i = k + 1; i < count; ++i) Trsm(i, k);
      for (std::size_t j = k + 1; j < count; ++j) {
        Syrk(j, k);
        for (std::size_t i = j + 1; i < count; ++i) Gemm(i, j, k);
      }
    }
    CheckCuda(cudaStreamSynchronize(context_.fence()));
  }

  void Finalize() { context_.finalize(); }

 private:
  template <typename Element>
  using Data = stf::logical_data<stf::slice<Element>>;

  template <typename Element>
  Data<Element> Wrap(Element* memory, std::size_t length) {
    return context_.logical_data(memory, length, stf::data_place::device(0));
  }

  static std::size_t IndexOf(std::size_t i, std::size_t j) { return i * (i + 1) / 2 + j; }
  Data<double>& A(std::size_t i, std::size_t j) { return tiles_[IndexOf(i, j)]; }
  // The data never moves, so every task finds a tile at its first address.
  const Tile& At(std::size_t i, std::size_t j) const { return problem_.tiles()[IndexOf(i, j)]; }

  template <typename Body, typename... Accesses>
  void Submit(bool is_urgent, const Body& body, Accesses... accesses) {
    auto task = context_.task(device_, std::move(accesses)...);
    if (prioritized_ && is_urgent) task.set_stream(urgent_.Next());
    task->*[&](cudaStream_t stream, auto...) {
      body(routines_.try_emplace(stream, libraries_, stream).first->second);
    };
  }

  void Potrf(std::size_t k) {
    const auto& workspace = problem_.workspace();
    const auto body = [&](const Routines& routines) {
      routines.Potrf(At(k, k), workspace.data(), static_cast<int>(workspace.length()),
                     problem_.infos().data() + k);
    };
    Submit(true, body, A(k, k).rw(), workspace_.write(), infos_[k].write());
  }

  void Trsm(std::size_t i, std::size_t k) {
    const auto body = [&](const Routines& routines) { routines.Trsm(At(k, k), At(i, k)); };
    Submit(true, body, A(k, k).read(), A(i, k).rw());
  }

  void Syrk(std::size_t j, std::size_t k) {
    const auto body = [&](const Routines& routines) { routines.Syrk(At(j, k), At(j, j)); };
    Submit(j == k + 1, body, A(j, k).read(), A(j, j).rw());
  }

  void Gemm(std::size_t i, std::size_t j, std::size_t k) {
    const auto body = [&](const Routines& routines) { routines.Gemm(At(i, k), At(j, k), At(i, j)); };
    Submit(j == k + 1, body, A(i, k).read(), A(j, k).read(), A(i, j).rw());
  }

  const Libraries& libraries_;
  const Problem& problem_;
  bool prioritized_;
  // In this order, the handles go before their streams, and the data before its context.
  UrgentStreams urgent_;
  stf::stream_ctx context_;
  stf::exec_place device_ = stf::exec_place::device(0);
  Data<double> workspace_;
  std::vector<Data<double>> tiles_;
  std::vector<Data<int>> infos_;
  std::map<cudaStream_t, Routines> routines_;
};

inline void TimeTiledCholesky(const Job& job) {
  const Libraries libraries = LoadLibraries();
  const Problem problem(libraries, job.cholesky);
  TiledCholesky cholesky(libraries, problem, job.cholesky.prioritized);
  const auto seconds = problem.Time(job.rounds, [&] { cholesky.Factorize(); });
  cholesky.Finalize();
  PrintSample(job.contender, job.name, seconds, std::vector{problem.Residual()});
}

}  // namespace bench
