// One pass of a 3 x 3 binomial blur over a square grey picture, with one thread to a pixel. Beyond an edge,
// the nearest pixel stands in.
extern "C" __global__ void blur(int side, const unsigned char* in, unsigned char* out) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= side * side) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    const unsigned char* row = in + min(max(pixel / side + dy, 0), side - 1) * side;
    for (int dx = -1; dx <= 1; ++dx) {
      sum += row[min(max(pixel % side + dx, 0), side - 1)] * (2 - abs(dx)) * (2 - abs(dy));
    }
  }
  out[pixel] = (sum + 8) / 16;
}

// Shrinks a square grey picture by a whole factor, with one thread to each pixel of the thumbnail.
extern "C" __global__ void thumbnail(int side, int factor, const unsigned char* in, unsigned char* out) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= side * side) return;
  const int pitch = side * factor;
  const unsigned char* corner = in + (pixel / side * pitch + pixel % side) * factor;
  int sum = 0;
  for (int y = 0; y < factor; ++y) {
    for (int x = 0; x < factor; ++x) sum += corner[y * pitch + x];
  }
  const int area = factor * factor;
  out[pixel] = (sum + area / 2) / area;
}
