// cuBLAS and cuSOLVER, opened at run time so that building needs neither. The search, the handles and the
// calls are those of examples/cholesky/.
#pragma once

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

// A function that returns a status, of which 0 is success.
template <typename... Parameters>
class Call {
 public:
  Call(void* library, const char* name)
      : name_(name), function_(reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name))) {
    if (!function_) throw std::runtime_error(name_ + " is missing from its library");
  }

  void operator()(Parameters... arguments) const {
    if (const int status = function_(arguments...)) {
      throw std::runtime_error(name_ + " failed with status " + std::to_string(status));
    }
  }

 private:
  std::string name_;
  int (*function_)(Parameters...);
};

struct Libraries {
  using Handle = void*;
  using In = const double*;
  using Out = double*;

  void* blas;
  void* solver;
  Call<Handle*> create_blas{blas, "cublasCreate_v2"};
  Call<Handle> destroy_blas{blas, "cublasDestroy_v2"};
  Call<Handle, cudaStream_t> set_blas_stream{blas, "cublasSetStream_v2"};
  Call<Handle, int, int, int, int, int, int, In, In, int, Out, int> trsm{blas, "cublasDtrsm_v2"};
  Call<Handle, int, int, int, int, In, In, int, In, Out, int> syrk{blas, "cublasDsyrk_v2"};
  Call<Handle, int, int, int, int, int, In, In, int, In, int, In, Out, int> gemm{blas, "cublasDgemm_v2"};
  Call<Handle*> create_solver{solver, "cusolverDnCreate"};
  Call<Handle> destroy_solver{solver, "cusolverDnDestroy"};
  Call<Handle, cudaStream_t> set_solver_stream{solver, "cusolverDnSetStream"};
  Call<Handle, int, int, Out, int, int*> potrf_buffer_size{solver, "cusolverDnDpotrf_bufferSize"};
  Call<Handle, int, int, Out, int, Out, int, int*> potrf{solver, "cusolverDnDpotrf"};
};

inline Libraries LoadLibraries() {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const char* toolkit = std::getenv(variable)) folders.push_back(std::string(toolkit) + "/lib64/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");

  std::string reasons;
  for (const auto& [blas_name, solver_name] : {std::pair{"libcublas.so.13", "libcusolver.so.12"},
                                               std::pair{"libcublas.so.12", "libcusolver.so.11"}}) {
    for (const std::string& folder : folders) {
      void* blas = dlopen((folder + blas_name).c_str(), RTLD_NOW);
      void* solver = blas ? dlopen((folder + solver_name).c_str(), RTLD_NOW) : nullptr;
      if (solver) return {blas, solver};
      reasons += std::string("\n  ") + dlerror();
    }
  }
  throw std::runtime_error("cuBLAS and cuSOLVER could not be loaded. CUDA_PATH can name the toolkit." +
                           reasons);
}

}  // namespace bench
