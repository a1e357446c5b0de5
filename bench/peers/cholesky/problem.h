// The example's matrix in device memory, and all that a peer does around the factorization itself.
#pragma once

#include <algorithm>
#include <vector>

#include "../../../examples/cholesky/matrix.cu"
#include "../device_array.h"
#include "../protocol.h"
#include "routines.h"

namespace bench {

class Problem {
 public:
  Problem(const Libraries& libraries, const Cholesky& work)
      : size_(work.size),
        workspace_(WorkspaceLength(libraries, work)),
        infos_((work.size + work.tile - 1) / work.tile) {
    for (int top = 0; top < size_; top += work.tile) {
      for (int left = 0; left <= top; left += work.tile) {
        const int rows = std::min(work.tile, size_ - top);
        const int columns = std::min(work.tile, size_ - left);
        const auto& memory = memory_.emplace_back(static_cast<std::size_t>(rows) * columns);
        tiles_.push_back({memory.data(), top, left, rows, columns});
      }
    }
    AwaitDevice();
  }

  // Those on and below the diagonal, row by row.
  const std::vector<Tile>& tiles() const { return tiles_; }
  const DeviceArray<double>& workspace() const { return workspace_; }
  // One for each tile on the diagonal.
  const DeviceArray<int>& infos() const { return infos_; }

  // `factorize` returns when the GPU is done. Each round starts from a fresh matrix and an idle GPU.
  template <typename Factorize>
  std::vector<double> Time(unsigned rounds, Factorize factorize) const {
    std::vector<double> seconds;
    for (unsigned round = 0; round < rounds; ++round) {
      for (const Tile& tile : tiles_) {
        fill_tile<<<dim3(Blocks(tile.rows), tile.columns), kBlock>>>(size_, tile.top, tile.left, tile.rows,
                                                                     tile.data);
      }
      AwaitDevice();
      seconds.push_back(Seconds(factorize));
    }
    return seconds;
  }

  // As in examples/cholesky/residual.ts. Throws if a potrf has failed.
  double Residual() const {
    for (std::size_t k = 0; k < infos_.length(); ++k) {
      if (const int info = infos_.Read(k))
        throw std::runtime_error("potrf gave info " + std::to_string(info));
    }
    const DeviceArray<double> expected(size_), halfway(size_), actual(size_), residual(1);
    probe_matrix<<<Blocks(size_), kBlock>>>(size_, expected.data());
    for (const auto& [data, top, left, rows, columns] : tiles_) {
      probe_transposed_tile<<<Blocks(columns), kBlock>>>(top, left, rows, columns, data, halfway.data());
    }
    for (const auto& [data, top, left, rows, columns] : tiles_) {
      multiply_tile<<<Blocks(rows), kBlock>>>(top, left, rows, columns, data, halfway.data(), actual.data());
    }
    relative_distance<<<1, 1>>>(size_, expected.data(), actual.data(), residual.data());
    AwaitDevice();
    return residual.Read(0);
  }

 private:
  static constexpr int kBlock = 128;

  static int Blocks(int threads) { return (threads + kBlock - 1) / kBlock; }

  static int WorkspaceLength(const Libraries& libraries, const Cholesky& work) {
    const Routines routines(libraries, nullptr);
    int length = 1;
    for (int top = 0; top < work.size; top += work.tile) {
      length = std::max(length, routines.PotrfWorkspace(std::min(work.tile, work.size - top)));
    }
    return length;
  }

  int size_;
  DeviceArray<double> workspace_;
  DeviceArray<int> infos_;
  std::vector<DeviceArray<double>> memory_;
  std::vector<Tile> tiles_;
};

}  // namespace bench
