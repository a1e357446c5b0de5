// One call of cuSOLVER's potrf on the whole matrix.
#include "problem.h"

namespace bench {

void ServeCusolver(const std::vector<Job>& jobs) {
  const Libraries libraries = LoadLibraries();
  cudaStream_t stream = nullptr;
  CheckCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (const Job& job : jobs) {
    if (job.kind != "cholesky" || job.cholesky.tile != job.cholesky.size) Refuse(job);
    const Problem problem(libraries, job.cholesky);
    const Routines routines(libraries, stream);
    const auto& workspace = problem.workspace();
    const auto seconds = problem.Time(job.rounds, [&] {
      routines.Potrf(problem.tiles().front(), workspace.data(), static_cast<int>(workspace.length()),
                     problem.infos().data());
      CheckCuda(cudaStreamSynchronize(stream));
    });
    PrintSample(job.contender, job.name, seconds, std::vector{problem.Residual()});
  }
  CheckCuda(cudaStreamDestroy(stream));
}

}  // namespace bench

int main() { return bench::Serve(bench::ServeCusolver); }
