// Stands in for both cuBLAS and cuSOLVER, in the forms that the Cholesky example calls. Each routine is a
// kernel on its handle's stream, so the simulator defers it and sees its races.
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

// The simulator's.
extern "C" {
int nvrtcCreateProgram(void**, const char*, const char*, int, void*, void*);
int nvrtcAddNameExpression(void*, const char*);
int nvrtcCompileProgram(void*, int, void*);
int nvrtcGetCUBINSize(void*, size_t*);
int nvrtcGetCUBIN(void*, char*);
int cuLibraryLoadData(void**, const void*, void*, void*, unsigned, void*, void*, unsigned);
int cuLibraryGetKernel(void**, void*, const char*);
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,
                   void**);
int cuCtxGetCurrent(void**);
}

namespace {

constexpr int kLower = 0, kRight = 1, kNonUnit = 0, kPlain = 0, kTransposed = 1;
constexpr int kNotInitialized = 1, kInvalidValue = 7;

struct Handle {
  void* context = nullptr;
  void* stream = nullptr;
};

struct Matrix {
  const double* data;
  int stride;
};

int liveHandles = 0;

// A step that fails leaves a null kernel, whose launch is refused.
void* loadKernel() {
  std::ifstream file(ROUTINE_SOURCE);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  void *program = nullptr, *library = nullptr, *kernel = nullptr;
  size_t size = 0;
  nvrtcCreateProgram(&program, source.c_str(), "routine.cu", 0, nullptr, nullptr);
  nvrtcAddNameExpression(program, "routine");
  nvrtcCompileProgram(program, 0, nullptr);
  nvrtcGetCUBINSize(program, &size);
  std::string image(size, '\0');
  nvrtcGetCUBIN(program, image.data());
  cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  cuLibraryGetKernel(&kernel, library, "routine");
  return kernel;
}

void* currentContext() {
  void* context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

int launch(const Handle* handle, int kind, int m, int n, int k, double alpha, double beta, Matrix a, Matrix b,
           Matrix c, int* info = nullptr) {
  if (handle->context != currentContext()) return kNotInitialized;
  if (c.stride < m) return kInvalidValue;
  static void* const kernel = loadKernel();
  void* arguments[] = {&kind, &m, &n, &k, &alpha, &beta, &a, &b, &c, &info};
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, handle->stream, arguments, nullptr);
}

}  // namespace

extern "C" {

int standInLiveHandles() { return liveHandles; }

int cublasCreate_v2(Handle** handle) {
  if (!currentContext()) return kNotInitialized;
  *handle = new Handle{currentContext()};
  ++liveHandles;
  return 0;
}

int cublasDestroy_v2(Handle* handle) {
  delete handle;
  --liveHandles;
  return 0;
}

int cublasSetStream_v2(Handle* handle, void* stream) {
  handle->stream = stream;
  return 0;
}

int cublasDtrsm_v2(Handle* handle, int side, int fill, int op, int diagonal, int m, int n,
                   const double* alpha, const double* a, int lda, double* b, int ldb) {
  if (side != kRight || fill != kLower || op != kTransposed || diagonal != kNonUnit) return kInvalidValue;
  return launch(handle, 't', m, n, 0, *alpha, 0, {a, lda}, {}, {b, ldb});
}

int cublasDsyrk_v2(Handle* handle, int fill, int op, int n, int k, const double* alpha, const double* a,
                   int lda, const double* beta, double* c, int ldc) {
  if (fill != kLower || op != kPlain) return kInvalidValue;
  return launch(handle, 's', n, n, k, *alpha, *beta, {a, lda}, {a, lda}, {c, ldc});
}

int cublasDgemm_v2(Handle* handle, int opA, int opB, int m, int n, int k, const double* alpha,
                   const double* a, int lda, const double* b, int ldb, const double* beta, double* c,
                   int ldc) {
  if (opA != kPlain || opB != kTransposed) return kInvalidValue;
  if (std::getenv("STAND_IN_SKIPS_GEMM")) return 0;
  return launch(handle, 'g', m, n, k, *alpha, *beta, {a, lda}, {b, ldb}, {c, ldc});
}

int cusolverDnCreate(Handle** handle) { return cublasCreate_v2(handle); }
int cusolverDnDestroy(Handle* handle) { return cublasDestroy_v2(handle); }
int cusolverDnSetStream(Handle* handle, void* stream) { return cublasSetStream_v2(handle, stream); }

int cusolverDnDpotrf_bufferSize(Handle*, int fill, int n, double*, int lda, int* length) {
  *length = n;
  return fill == kLower && lda >= n ? 0 : kInvalidValue;
}

int cusolverDnDpotrf(Handle* handle, int fill, int n, double* a, int lda, double* workspace, int length,
                     int* info) {
  if (fill != kLower || length < n) return kInvalidValue;
  return launch(handle, 'p', n, n, 0, 0, 0, {workspace, n}, {}, {a, lda}, info);
}
}
