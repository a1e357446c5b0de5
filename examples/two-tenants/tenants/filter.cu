// The bulk filter, with one thread to a pixel. The radii SEARCH and PATCH come as compiler options.
// Preemption cannot cut a kernel, so each launch is short: it covers one band of an image's pixels.

constexpr int kMargin = SEARCH + PATCH;
constexpr int kPatchSide = 2 * PATCH + 1;
constexpr float kNoise = 0.03f;  // Differences of about this share of white count as noise.
constexpr float kColourShare = 0.25f;
constexpr float kSharpening = 0.8f;
constexpr float kContrast = 0.3f;

// Samples are interleaved: grey or RGB, and then alpha if the number of channels is even.
struct Layout {
  int width, height, channels, bits;

  __device__ int colours() const { return channels < 3 ? 1 : 3; }
  __device__ int paddedWidth() const { return width + 2 * kMargin; }
  __device__ size_t area() const { return size_t(width) * height; }
  __device__ size_t paddedArea() const { return size_t(paddedWidth()) * (height + 2 * kMargin); }

  __device__ size_t nearestPixel(int x, int y) const {
    return size_t(min(max(y, 0), height - 1)) * width + min(max(x, 0), width - 1);
  }

  __device__ float load(const void* samples, size_t pixel, int channel) const {
    const size_t at = pixel * channels + channel;
    if (bits == 16) return static_cast<const unsigned short*>(samples)[at] / 65535.0f;
    return static_cast<const unsigned char*>(samples)[at] / 255.0f;
  }

  __device__ void store(void* samples, size_t pixel, int channel, float value) const {
    const size_t at = pixel * channels + channel;
    if (bits == 16) {
      static_cast<unsigned short*>(samples)[at] = rintf(value * 65535.0f);
    } else {
      static_cast<unsigned char*>(samples)[at] = rintf(value * 255.0f);
    }
  }
};

// A run of pixels, in the order of rows.
struct Band {
  int first, count;
};

__device__ int threadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Makes a plane of brightness and one for each colour. Their margins repeat the image's edges, which keeps
// bounds checks out of the denoiser's inner loop.
extern "C" __global__ void unpack(Layout image, Band band, const void* samples, float* planes) {
  if (threadNumber() >= band.count) return;
  const int at = band.first + threadNumber();
  const int x = at % image.paddedWidth();
  const int y = at / image.paddedWidth();
  const size_t pixel = image.nearestPixel(x - kMargin, y - kMargin);

  float sum = 0;
  for (int c = 0; c < image.colours(); ++c) {
    const float value = image.load(samples, pixel, c);
    planes[(1 + c) * image.paddedArea() + at] = value;
    sum += value;
  }
  planes[at] = sum / image.colours();
}

// Non-local means: a pixel becomes the mean of those around it, weighted by how alike their patches of
// brightness are. Their own colours count too, or an edge between equally bright colours would blur.
// A launch adds row dy of the search window to the band's totals, and the last row's launch writes the means.
extern "C" __global__ void denoise(Layout image, Band band, int dy, const float* __restrict__ planes,
                                   float4* totals, float* clean) {
  if (threadNumber() >= band.count) return;
  const int pixel = band.first + threadNumber();
  const int pitch = image.paddedWidth();
  const int colours = image.colours();
  const float* centre =
      planes + size_t(pixel / image.width + kMargin) * pitch + pixel % image.width + kMargin;

  // Loops over these arrays have constant bounds, so that the arrays can live in registers.
  float patch[kPatchSide][kPatchSide];
  float own[3] = {};
  const float4 soFar = dy == -SEARCH ? make_float4(0, 0, 0, 0) : totals[threadNumber()];
  float sums[3] = {soFar.x, soFar.y, soFar.z};
  float weights = soFar.w;
  for (int y = 0; y < kPatchSide; ++y) {
    for (int x = 0; x < kPatchSide; ++x) patch[y][x] = centre[(y - PATCH) * pitch + x - PATCH];
  }
  for (int c = 0; c < 3; ++c) {
    if (c < colours) own[c] = centre[(1 + c) * image.paddedArea()];
  }

#pragma unroll 1
  for (int dx = -SEARCH; dx <= SEARCH; ++dx) {
    const float* other = centre + dy * pitch + dx;
    float patchDistance = 0;
    for (int y = 0; y < kPatchSide; ++y) {
      const float* row = other + (y - PATCH) * pitch - PATCH;
      for (int x = 0; x < kPatchSide; ++x) {
        const float difference = row[x] - patch[y][x];
        patchDistance += difference * difference;
      }
    }

    float colour[3] = {};
    float colourDistance = 0;
    for (int c = 0; c < 3; ++c) {
      if (c < colours) colour[c] = other[(1 + c) * image.paddedArea()];
      colourDistance += (colour[c] - own[c]) * (colour[c] - own[c]);
    }

    const float distance =
        patchDistance * (1.0f / (kPatchSide * kPatchSide)) + colourDistance * (kColourShare / colours);
    const float weight = expf(distance * (-1 / (kNoise * kNoise)));
    for (int c = 0; c < 3; ++c) sums[c] += weight * colour[c];
    weights += weight;
  }

  if (dy < SEARCH) {
    totals[threadNumber()] = make_float4(sums[0], sums[1], sums[2], weights);
    return;
  }
  for (int c = 0; c < 3; ++c) {
    if (c < colours) clean[c * image.area() + pixel] = sums[c] / weights;
  }
}

// An unsharp mask, then an S-shaped tone curve. Alpha is carried over from the original.
extern "C" __global__ void finish(Layout image, Band band, const float* clean, const void* original,
                                  void* result) {
  if (threadNumber() >= band.count) return;
  const int pixel = band.first + threadNumber();
  const int x = pixel % image.width;
  const int y = pixel / image.width;

  for (int c = 0; c < image.colours(); ++c) {
    const float* plane = clean + c * image.area();
    float blurred = 0;
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        blurred += plane[image.nearestPixel(x + dx, y + dy)] * ((2 - abs(dx)) * (2 - abs(dy)) / 16.0f);
      }
    }
    const float value = plane[pixel];
    const float sharp = fminf(fmaxf(value + kSharpening * (value - blurred), 0.0f), 1.0f);
    const float curved = sharp * sharp * (3 - 2 * sharp);
    image.store(result, pixel, c, sharp + kContrast * (curved - sharp));
  }

  const int alpha = image.colours();
  if (alpha < image.channels) image.store(result, pixel, alpha, image.load(original, pixel, alpha));
}
