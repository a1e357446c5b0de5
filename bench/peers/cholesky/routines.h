// The operations on tiles, as in examples/cholesky/routines.ts.
#pragma once

#include "libraries.h"

namespace bench {

// Column-major, with no padding.
struct Tile {
  double* data;
  int top;
  int left;
  int rows;
  int columns;
};

// A cuBLAS and a cuSOLVER handle that stay on one stream.
class Routines {
 public:
  Routines(const Libraries& libraries, cudaStream_t stream) : libraries_(libraries) {
    libraries_.create_blas(&blas_);
    libraries_.set_blas_stream(blas_, stream);
    libraries_.create_solver(&solver_);
    libraries_.set_solver_stream(solver_, stream);
  }
  Routines(const Routines&) = delete;
  Routines& operator=(const Routines&) = delete;
  ~Routines() {
    try {
      libraries_.destroy_solver(solver_);
      libraries_.destroy_blas(blas_);
    } catch (const std::runtime_error&) {
      // After a fault these fail too, and would hide the error that is on its way out.
    }
  }

  int PotrfWorkspace(int size) const {
    int length = 0;
    libraries_.potrf_buffer_size(solver_, kLower, size, nullptr, size, &length);
    return length;
  }

  void Potrf(const Tile& a, double* workspace, int length, int* info) const {
    libraries_.potrf(solver_, kLower, a.rows, a.data, a.rows, workspace, length, info);
  }

  void Trsm(const Tile& l, const Tile& b) const {
    libraries_.trsm(blas_, kRight, kLower, kTransposed, kNonUnit, b.rows, b.columns, &kOne, l.data, l.rows,
                    b.data, b.rows);
  }

  void Syrk(const Tile& a, const Tile& c) const {
    libraries_.syrk(blas_, kLower, kPlain, c.rows, a.columns, &kMinusOne, a.data, a.rows, &kOne, c.data,
                    c.rows);
  }

  void Gemm(const Tile& a, const Tile& b, const Tile& c) const {
    libraries_.gemm(blas_, kPlain, kTransposed, c.rows, c.columns, a.columns, &kMinusOne, a.data, a.rows,
                    b.data, b.rows, &kOne, c.data, c.rows);
  }

 private:
  // From the enumerations in cublas_api.h.
  static constexpr int kLower = 0, kRight = 1, kNonUnit = 0, kPlain = 0, kTransposed = 1;
  static constexpr double kOne = 1, kMinusOne = -1;

  const Libraries& libraries_;
  Libraries::Handle blas_ = nullptr;
  Libraries::Handle solver_ = nullptr;
};

}  // namespace bench
