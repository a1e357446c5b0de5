// Shrinks a square grey picture by a whole factor. Each block makes one row of the thumbnail.
extern "C" __global__ void thumbnail(int factor, const unsigned char* picture, unsigned char* small) {
  const int pitch = blockDim.x * factor;
  const unsigned char* corner = picture + (blockIdx.x * pitch + threadIdx.x) * factor;
  int sum = 0;
  for (int y = 0; y < factor; ++y) {
    for (int x = 0; x < factor; ++x) sum += corner[y * pitch + x];
  }
  const int area = factor * factor;
  small[blockIdx.x * blockDim.x + threadIdx.x] = (sum + area / 2) / area;
}
