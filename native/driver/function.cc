#include "driver/function.h"

namespace execplace {
namespace {

std::vector<size_t> parameterSizesOf(cu::Kernel kernel) {
  std::vector<size_t> sizes;
  for (;;) {
    size_t offset = 0;
    size_t size = 0;
    const auto& query = driver().cuKernelGetParamInfo;
    const cu::Result result = query.attempt(kernel, sizes.size(), &offset, &size);
    if (result == cu::kInvalidValue) return sizes;
    if (result != cu::kSuccess) throw driverError(query.name, result);
    sizes.push_back(size);
  }
}

}  // namespace

Library::Library(std::string image, const std::string& name) {
  // The driver is not told the image's length, so the image is padded: PTX must end in a NUL, and a truncated
  // header must not make the driver read past the buffer.
  image.append(64, '\0');
  const CaptureExemption exemption;
  try {
    driver().cuLibraryLoadData(&handle_, image.data(), options_.data(), values_.data(), options_.size(),
                               nullptr, nullptr, 0);
    const cu::Result result = driver().cuLibraryGetKernel.attempt(&kernel_, handle_, name.c_str());
    if (result == cu::kNotFound) {
      throw Error("INVALID_ARGUMENT",
                  "the image has no kernel of that name. C++ kernels go by their mangled names");
    }
    if (result != cu::kSuccess) throw driverError("cuLibraryGetKernel", result);
  } catch (const Error& error) {
    if (handle_) driver().cuLibraryUnload.attempt(handle_);
    if (std::string_view(error.code()) != "CUDA_ERROR") throw;
    throw Error("COMPILE_FAILED", std::string(error.what()) + "\n" + log_.data());
  }
}

Library::~Library() {
  const CaptureExemption exemption;
  driver().cuLibraryUnload.attempt(handle_);
}

Function loadFunction(const Library& library, const Context& context) {
  const cu::Driver& cuda = driver();
  const Activation active(context.primaryOrSelf());
  const CaptureExemption exemption;
  Function function;
  cuda.cuKernelGetFunction(&function.handle, library.kernel());
  if (cuda.cuFuncLoad.isPresent()) cuda.cuFuncLoad(function.handle);
  if (cuda.cuKernelGetParamInfo.isPresent()) function.parameterSizes = parameterSizesOf(library.kernel());
  cuda.cuFuncGetAttribute(&function.maxThreads, cu::kFunctionMaxThreads, function.handle);

  // Dynamic shared memory above 48 KiB must be asked for. Asking does not reserve it.
  int staticBytes = 0;
  cuda.cuFuncGetAttribute(&staticBytes, cu::kFunctionStaticSharedBytes, function.handle);
  function.maxSharedBytes = deviceAttribute(cu::kMaxSharedBytes, context.device()) - staticBytes;
  cuda.cuFuncSetAttribute(function.handle, cu::kFunctionMaxDynamicSharedBytes, function.maxSharedBytes);
  return function;
}

int blocksPerSm(cu::Function function, const Context& context, int threads, size_t sharedBytes) {
  const Activation active(context.primaryOrSelf());
  int blocks = 0;
  driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, sharedBytes);
  return blocks;
}

}  // namespace execplace
