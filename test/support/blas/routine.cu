// The routines of the stand-in for cuBLAS and cuSOLVER, for one thread, on column-major matrices.
struct Matrix {
  double* data;
  int stride;
  __device__ double& operator()(int i, int j) const { return data[j * stride + i]; }
};

// The sum of a(i, p) b(j, p) over p < count.
__device__ double dot(Matrix a, int i, Matrix b, int j, int count) {
  double sum = 0;
  for (int p = 0; p < count; ++p) sum += a(i, p) * b(j, p);
  return sum;
}

// `kind` is a routine's initial, and `c` its output. For potrf, `a` is the workspace.
extern "C" __global__ void routine(int kind, int m, int n, int k, double alpha, double beta, Matrix a,
                                   Matrix b, Matrix c, int* info) {
  if (kind == 'p') *info = 0;
  for (int j = 0; j < n; ++j) {
    for (int i = kind == 'p' || kind == 's' ? j : 0; i < m; ++i) {
      if (kind == 'p') {
        a(i, 0) = c(i, j) - dot(c, i, c, j, j);
        if (!(a(j, 0) > 0)) {
          *info = j + 1;
          return;
        }
        c(i, j) = a(i, 0) / sqrt(a(j, 0));
      } else if (kind == 't') {
        c(i, j) = (alpha * c(i, j) - dot(c, i, a, j, j)) / a(j, j);
      } else {
        c(i, j) = beta * c(i, j) + alpha * dot(a, i, b, j, k);
      }
    }
  }
}
