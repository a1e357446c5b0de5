// The factorization's four steps as bodies in C, which make the very calls that the CUDASTF peer makes.
#include <map>

#include "../../native/include/execplace.h"
#include "../peers/cholesky/routines.h"

namespace bench {
namespace {

// Handles for each stream, which last as long as the process. One place's bodies run one at a time.
const Routines& RoutinesOf(const execplace_task* task) {
  static const Libraries libraries = LoadLibraries();
  static auto* const by_stream = new std::map<cudaStream_t, Routines>;
  return by_stream->try_emplace(task->stream, libraries, task->stream).first->second;
}

Tile TileOf(const execplace_task* task, int access) {
  const execplace_view& view = task->views[access];
  return {static_cast<double*>(view.pointer), 0, 0, static_cast<int>(view.shape[1]),
          static_cast<int>(view.shape[0])};
}

}  // namespace

// An exception fails the task.
extern "C" int potrf(const execplace_task* task) {
  const execplace_view& workspace = task->views[1];
  RoutinesOf(task).Potrf(TileOf(task, 0), static_cast<double*>(workspace.pointer),
                         static_cast<int>(workspace.shape[0]), static_cast<int*>(task->views[2].pointer));
  return 0;
}

extern "C" int trsm(const execplace_task* task) {
  RoutinesOf(task).Trsm(TileOf(task, 0), TileOf(task, 1));
  return 0;
}

extern "C" int syrk(const execplace_task* task) {
  RoutinesOf(task).Syrk(TileOf(task, 0), TileOf(task, 1));
  return 0;
}

extern "C" int gemm(const execplace_task* task) {
  RoutinesOf(task).Gemm(TileOf(task, 0), TileOf(task, 1), TileOf(task, 2));
  return 0;
}

}  // namespace bench
