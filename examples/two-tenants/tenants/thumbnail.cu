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
