// The test matrix A, and the products that check its factor L. They call no library, so the check shares no
// code with the factorization.
//
// A tile is column-major, and its first entry is the matrix's (top, left).

// A number in [-1, 1) that looks random, and depends only on the pair.
__device__ inline double noise(int first, int second) {
  unsigned long long bits = (static_cast<unsigned long long>(first) << 32) + second + 1;
  for (int round = 0; round < 3; ++round) {
    bits *= 0x9e3779b97f4a7c15ull;
    bits ^= bits >> 29;
  }
  return static_cast<double>(bits >> 11) * 0x1p-52 - 1;
}

// Dense and symmetric. The diagonal outweighs the rest of its row, which makes the matrix positive definite.
__device__ inline double entry(int size, int row, int column) {
  if (row == column) return size;
  return row > column ? noise(row, column) : noise(column, row);
}

// The vector x. No entry of the matrix uses these pairs.
__device__ inline double probe(int row) { return noise(row, row); }

// The grid's second axis is the tile's columns.
extern "C" __global__ void fill_tile(int size, int top, int left, int rows, double* tile) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y;
  if (row < rows) tile[static_cast<long long>(column) * rows + row] = entry(size, top + row, left + column);
}

// product = A x, from the formula, since the factor has overwritten the stored matrix.
extern "C" __global__ void probe_matrix(int size, double* product) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= size) return;
  double sum = 0;
  for (int column = 0; column < size; ++column) sum += entry(size, row, column) * probe(column);
  product[row] = sum;
}

// Adds one tile's share of L' x. What a tile holds above the matrix's diagonal is no part of L.
extern "C" __global__ void probe_transposed_tile(int top, int left, int rows, int columns, const double* tile,
                                                 double* product) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns) return;
  double sum = 0;
  for (int row = top == left ? column : 0; row < rows; ++row) {
    sum += tile[static_cast<long long>(column) * rows + row] * probe(top + row);
  }
  product[left + column] += sum;
}

// Adds one tile's share of L y.
extern "C" __global__ void multiply_tile(int top, int left, int rows, int columns, const double* tile,
                                         const double* y, double* product) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const int end = top == left ? row + 1 : columns;
  double sum = 0;
  for (int column = 0; column < end; ++column) {
    sum += tile[static_cast<long long>(column) * rows + row] * y[left + column];
  }
  product[top + row] += sum;
}

// For one thread, which is enough for two vectors.
extern "C" __global__ void relative_distance(int size, const double* expected, const double* actual,
                                             double* distance) {
  double error = 0;
  double norm = 0;
  for (int i = 0; i < size; ++i) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  *distance = sqrt(error / norm);
}
