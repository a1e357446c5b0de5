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

// The driver is not told the image's length, so the image is padded: PTX must end in a NUL, and a truncated
// header must not make the driver read past the buffer.
Library::Library(std::string image) : image_(std::move(image.append(64, '\0'))) {}

Library::~Library() {
  if (!handle_) return;
  const CaptureExemption exemption;
  driver().cuLibraryUnload.attempt(handle_);
}

cu::Library Library::open() {
  const std::lock_guard lock(mutex_);
  if (handle_) return handle_;
  cu::Library opened = nullptr;
  driver().cuLibraryLoadData(&opened, image_.data(), options_.data(), values_.data(), options_.size(),
                             nullptr, nullptr, 0);
  std::string().swap(image_);
  return handle_ = opened;
}

cu::Kernel Library::kernel(const std::string& symbol) {
  const CaptureExemption exemption;
  try {
    cu::Kernel kernel = nullptr;
    const cu::Result result = driver().cuLibraryGetKernel.attempt(&kernel, open(), symbol.c_str());
    if (result == cu::kNotFound) {
      throw Error("INVALID_ARGUMENT",
                  "the image has no kernel of that name. C++ kernels go by their mangled names");
    }
    if (result != cu::kSuccess) throw driverError("cuLibraryGetKernel", result);
    return kernel;
  } catch (const Error& error) {
    if (std::string_view(error.code()) != "CUDA_ERROR") throw;
    throw Error("COMPILE_FAILED", std::string(error.what()) + "\n" + log_.data());
  }
}

cu::Address Library::addressOf(const std::string& symbol, const Context& context) {
  const Activation active(context.primaryOrSelf());
  const CaptureExemption exemption;
  cu::Address address = 0;
  driver().cuLibraryGetGlobal(&address, nullptr, open(), symbol.c_str());
  return address;
}

Function loadFunction(const std::shared_ptr<Library>& library, const std::string& symbol,
                      const Context& context) {
  const cu::Driver& cuda = driver();
  Function function;
  function.library = library;
  function.kernel = library->kernel(symbol);
  const Activation active(context.primaryOrSelf());
  const CaptureExemption exemption;
  cuda.cuKernelGetFunction(&function.handle, function.kernel);
  if (cuda.cuFuncLoad.isPresent()) cuda.cuFuncLoad(function.handle);
  if (cuda.cuKernelGetParamInfo.isPresent()) function.parameterSizes = parameterSizesOf(function.kernel);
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
