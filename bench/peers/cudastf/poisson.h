// Conjugate gradients through parallel_for on either backend, and through hand-written kernels in a graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "../sweeps/poisson_state.h"
#include "backend.h"

namespace bench {

template <typename Context>
struct ConjugateGradients {
  using In = stf::slice<const double>;
  using Out = stf::slice<double>;
  using Scalar = stf::scalar_view<double>;

  explicit ConjugateGradients(const Poisson& work) : state(work) {}

  // A reduction has `width` iterations, which share the cells. All shapes are flat, since a box of two
  // dimensions would find each cell's coordinates by 64-bit divisions.
  void IterateWithParallelFor(unsigned width) {
    const unsigned size = state.work.size;
    const unsigned cells = state.cells;
    const stf::reducer::sum<double> sum;

    const auto apply = [=] __device__(std::size_t first, In p, Out q, double& pq) {
      double part = 0;
      for (unsigned k = first; k < cells; k += width) {
        const double product = five_point(size, p.data_handle(), k);
        part += p(k) * product;
        q(k) = product;
      }
      pq += part;
    };
    const auto descend = [=] __device__(std::size_t first, Scalar rr, Scalar pq, In p, In q, Out x, Out r,
                                        double& rr_next) {
      const double alpha = *rr / *pq;
      double part = 0;
      for (unsigned k = first; k < cells; k += width) {
        const double residual = r(k) - alpha * q(k);
        x(k) += alpha * p(k);
        r(k) = residual;
        part += residual * residual;
      }
      rr_next += part;
    };
    const auto turn = [] __device__(std::size_t k, Scalar rr, Scalar rr_next, In r, Out p) {
      p(k) = r(k) + *rr_next / *rr * p(k);
    };

    backend.ParallelFor(width, apply, p.read(), q.write(), pq.reduce(sum));
    backend.ParallelFor(width, descend, rr.read(), pq.read(), p.read(), q.read(), x.rw(), r.rw(),
                        rr_next.reduce(sum));
    backend.ParallelFor(cells, turn, rr.read(), rr_next.read(), r.read(), p.rw());
    std::swap(rr, rr_next);
  }

  void IterateWithKernels() {
    Launch(cg_apply, p.read(), q.write(), pq.rw(), rr_next.write());
    Launch(cg_descend, rr.read(), pq.read(), p.read(), q.read(), x.rw(), r.rw(), rr_next.rw());
    Launch(cg_turn, rr.read(), rr_next.read(), r.read(), p.rw(), pq.write());
    std::swap(rr, rr_next);
  }

  template <typename Kernel, typename... Accesses>
  void Launch(Kernel kernel, Accesses... accesses) {
    const Poisson& work = state.work;
    const auto body = [&](auto launch, auto... pointers) {
      return launch(kernel, work.grid, work.block, work.size, pointers...);
    };
    backend.Submit(body, std::move(accesses)...);
  }

  const PoissonState state;
  Backend<Context> backend;
  stf::logical_data<Out> x = backend.Borrow(state.x), r = backend.Borrow(state.r),
                         p = backend.Borrow(state.p), q = backend.Borrow(state.q);
  stf::logical_data<Scalar> pq = backend.BorrowScalar(state.pq), rr = backend.BorrowScalar(state.rr),
                            rr_next = backend.BorrowScalar(state.rr_next);
};

inline void TimePoissonEagerly(const Job& job) {
  ConjugateGradients<stf::stream_ctx> solver(job.poisson);
  solver.state.Time(job, [&] {
    for (unsigned i = 0; i < job.poisson.check_iterations; ++i) {
      solver.IterateWithParallelFor(solver.state.cells);
    }
    return solver.backend.context.fence();
  });
  solver.backend.context.finalize();
}

// In a graph, CUDASTF 3.2 finishes a reduction in one block, with a thread for each block of the first pass.
// A large shape gives 1,536 of those, which CUDA refuses. The first pass's blocks have at least as many
// threads as the device has SMs, so this width gives at most 1,024.
inline unsigned WidestReductionInGraph() {
  int sm_count = 0;
  CheckCuda(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
  return sm_count * 1024;
}

inline void TimePoissonInGraph(const Job& job, bool has_own_kernels) {
  ConjugateGradients<stf::graph_ctx> solver(job.poisson);
  const cudaStream_t stream = solver.backend.context.pick_stream();
  const unsigned width = std::min(solver.state.cells, WidestReductionInGraph());
  for (unsigned i = 0; i < job.poisson.check_iterations; ++i) {
    has_own_kernels ? solver.IterateWithKernels() : solver.IterateWithParallelFor(width);
  }
  const auto graph = solver.backend.context.instantiate();
  solver.state.Time(job, [&] {
    CheckCuda(cudaGraphLaunch(*graph, stream));
    return stream;
  });
}

}  // namespace bench
