// NVRTC, implemented with the host's C++ compiler. A program belongs to its caller, so nothing here takes a
// lock.
#include <algorithm>
#include <array>
#include <cstring>

#include "simulator/api/entry.h"
#include "simulator/model/image.h"

namespace execplace::simulator {
namespace {

// nvrtcResult. It has no code for source that only a GPU can run, so such source gets the driver's
// kNotSupported.
constexpr Result kNvrtcInvalidInput = 3;
constexpr Result kNvrtcInvalidProgram = 4;
constexpr Result kNvrtcInvalidOption = 5;
constexpr Result kNvrtcCompilation = 6;
constexpr Result kNvrtcNameAfterCompilation = 8;
constexpr Result kNvrtcNameBeforeCompilation = 9;
constexpr Result kNvrtcInvalidName = 10;

constexpr std::array kArchitectures{75, 80, 86, 89, 90};

struct Program {
  KernelSource source;
  size_t nameCount = 0;
  std::string log;
  std::string image;
  std::string ptx;
};

Program& programOf(cu::Program handle) {
  require(handle != nullptr, kNvrtcInvalidProgram);
  return *reinterpret_cast<Program*>(handle);
}

template <class T>
T* given(T* pointer) {
  require(pointer != nullptr, kNvrtcInvalidInput);
  return pointer;
}

bool isArchitecture(const std::string& option) {
  return option.starts_with("--gpu-architecture") || option.starts_with("-arch");
}

Result compile(Program& program) {
  program.log.clear();
  program.image.clear();
  if (program.nameCount > 1) {
    program.log = "The simulator builds one kernel or all of them: call nvrtcAddNameExpression at most once.";
    return kNotSupported;
  }
  if (std::ranges::count_if(program.source.options, isArchitecture) > 1) {
    program.log = "nvrtc: error: --gpu-architecture (-arch) defined more than once";
    return kNvrtcInvalidOption;
  }
  try {
    const std::string object = host::build(program.source, host::Tracing::kOn);
    // The simulator's PTX has only declarations.
    program.ptx = host::Module(object).declarations();
    program.image = packImage(object);
    return kSuccess;
  } catch (const host::CompileError& error) {
    program.log = error.what();
    return kNvrtcCompilation;
  } catch (const std::runtime_error& error) {
    program.log = error.what();
    return kNotSupported;
  }
}

}  // namespace

EXECPLACE_EXPORT Result nvrtcVersion(int* major, int* minor) {
  return guarded(__func__, [&] {
    *given(major) = 13;
    *given(minor) = 0;
  });
}

EXECPLACE_EXPORT Result nvrtcGetNumSupportedArchs(int* count) {
  return guarded(__func__, [&] { *given(count) = kArchitectures.size(); });
}

EXECPLACE_EXPORT Result nvrtcGetSupportedArchs(int* architectures) {
  return guarded(__func__, [&] { std::ranges::copy(kArchitectures, given(architectures)); });
}

EXECPLACE_EXPORT Result nvrtcCreateProgram(cu::Program* handle, const char* text, const char* /*fileName*/,
                                           int headerCount, const char* const* headers,
                                           const char* const* headerNames) {
  return guarded(__func__, [&] {
    require(handle != nullptr, kNvrtcInvalidProgram);
    require(headerCount >= 0, kNvrtcInvalidInput);
    auto program = std::make_unique<Program>();
    program->source.text = given(text);
    for (int i = 0; i < headerCount; ++i) {
      program->source.headers.emplace_back(given(given(headerNames)[i]), given(given(headers)[i]));
    }
    *handle = reinterpret_cast<cu::Program>(program.release());
  });
}

EXECPLACE_EXPORT Result nvrtcDestroyProgram(cu::Program* handle) {
  return guarded(__func__, [&] {
    require(handle != nullptr, kNvrtcInvalidProgram);
    delete &programOf(std::exchange(*handle, nullptr));
  });
}

EXECPLACE_EXPORT Result nvrtcAddNameExpression(cu::Program handle, const char* expression) {
  return guarded(__func__, [&] {
    Program& program = programOf(handle);
    require(program.image.empty(), kNvrtcNameAfterCompilation);
    program.source.name = given(expression);
    ++program.nameCount;
  });
}

EXECPLACE_EXPORT Result nvrtcCompileProgram(cu::Program handle, int optionCount, const char* const* options) {
  return guarded(__func__, [&] {
    Program& program = programOf(handle);
    require(optionCount >= 0, kNvrtcInvalidInput);
    program.source.options.clear();
    for (int i = 0; i < optionCount; ++i) program.source.options.emplace_back(given(given(options)[i]));
    return compile(program);
  });
}

// An image names its kernel by the name expression, so nothing needs mangling.
EXECPLACE_EXPORT Result nvrtcGetLoweredName(cu::Program handle, const char* expression,
                                            const char** lowered) {
  return guarded(__func__, [&] {
    const Program& program = programOf(handle);
    require(!program.image.empty(), kNvrtcNameBeforeCompilation);
    require(program.source.name == given(expression), kNvrtcInvalidName);
    *given(lowered) = program.source.name.c_str();
  });
}

EXECPLACE_EXPORT Result nvrtcGetProgramLogSize(cu::Program handle, size_t* bytes) {
  return guarded(__func__, [&] { *given(bytes) = programOf(handle).log.size() + 1; });
}

EXECPLACE_EXPORT Result nvrtcGetProgramLog(cu::Program handle, char* text) {
  return guarded(__func__, [&] {
    const std::string& log = programOf(handle).log;
    std::memcpy(given(text), log.c_str(), log.size() + 1);
  });
}

EXECPLACE_EXPORT Result nvrtcGetPTXSize(cu::Program handle, size_t* bytes) {
  return guarded(__func__, [&] { *given(bytes) = programOf(handle).ptx.size() + 1; });
}

EXECPLACE_EXPORT Result nvrtcGetPTX(cu::Program handle, char* text) {
  return guarded(__func__, [&] {
    const std::string& ptx = programOf(handle).ptx;
    std::memcpy(given(text), ptx.c_str(), ptx.size() + 1);
  });
}

EXECPLACE_EXPORT Result nvrtcGetCUBINSize(cu::Program handle, size_t* bytes) {
  return guarded(__func__, [&] { *given(bytes) = programOf(handle).image.size(); });
}

EXECPLACE_EXPORT Result nvrtcGetCUBIN(cu::Program handle, char* bytes) {
  return guarded(__func__, [&] { programOf(handle).image.copy(given(bytes), std::string::npos); });
}

}  // namespace execplace::simulator
