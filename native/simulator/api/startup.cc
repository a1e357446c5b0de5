// Finding the driver's calls, starting it, and naming its errors.
#include <algorithm>

#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

// CUdriverProcAddressQueryResult
constexpr int kSymbolFound = 0;
constexpr int kSymbolNotFound = 1;
constexpr int kVersionNotSufficient = 2;

struct Call {
  std::string_view name;
  int version;
  void* address;
};

const Call* findCall(std::string_view name) {
#define EXECPLACE_LIST_CALL(name, version, parameters) {#name, version, reinterpret_cast<void*>(&cu::name)},
  static const Call calls[] = {EXECPLACE_ALL_DRIVER_CALLS(EXECPLACE_LIST_CALL)
                                   EXECPLACE_NEIGHBOUR_CALLS(EXECPLACE_LIST_CALL)};
#undef EXECPLACE_LIST_CALL
  for (const Call& call : calls) {
    if (call.name == name) return &call;
  }
  return nullptr;
}

bool isWithheld(std::string_view name) {
  const std::vector<std::string>& withheld = settings().withheldCalls;
  return std::find(withheld.begin(), withheld.end(), name) != withheld.end();
}

void requireValidSettings() {
  std::vector<std::string> errors = settings().errors;
  for (const std::string& name : settings().withheldCalls) {
    if (findCall(name) != nullptr) continue;
    errors.push_back("EXECPLACE_SIMULATOR_WITHOUT lists \"" + name +
                     "\", but takes only driver calls that the simulator has, with commas between");
  }
  for (const std::string& error : errors) printNotice(error);
  require(errors.empty());
}

struct ResultText {
  const char* name = nullptr;
  const char* description = nullptr;
};

ResultText textOf(Result result) {
  switch (result) {
#define EXECPLACE_WORD_RESULT(name, theirs, value, description) \
  case name:                                                    \
    return {#theirs, description};
    EXECPLACE_SIMULATOR_RESULTS(EXECPLACE_WORD_RESULT)
#undef EXECPLACE_WORD_RESULT
    default:
      return {};
  }
}

}  // namespace

EXECPLACE_EXPORT Result cuGetProcAddress(const char* name, void** address, int version, uint64_t /*flags*/,
                                         int* status) {
  return guarded(__func__, [&] {
    require(name != nullptr && version <= settings().version);
    const Call* call = isWithheld(name) ? nullptr : findCall(name);
    int outcome = kSymbolNotFound;
    if (call != nullptr) outcome = version >= call->version ? kSymbolFound : kVersionNotSufficient;
    pointee(address) = outcome == kSymbolFound ? call->address : nullptr;
    if (status != nullptr) *status = outcome;
  });
}

EXECPLACE_EXPORT Result cuInit(unsigned flags) {
  return guarded(__func__, [&] {
    require(flags == 0);
    requireValidSettings();
    require(settings().devices > 0, kNoDevice);
    Machine& machine = theMachine();
    const std::lock_guard lock(machine.mutex);
    machine.isInitialized = true;
  });
}

EXECPLACE_EXPORT Result cuDriverGetVersion(int* version) {
  return guarded(__func__, [&] { pointee(version) = settings().version; });
}

EXECPLACE_EXPORT Result cuGetErrorName(Result result, const char** name) {
  return guarded(__func__, [&] {
    pointee(name) = textOf(result).name;
    require(*name != nullptr);
  });
}

EXECPLACE_EXPORT Result cuGetErrorString(Result result, const char** description) {
  return guarded(__func__, [&] {
    pointee(description) = textOf(result).description;
    require(*description != nullptr);
  });
}

}  // namespace execplace::simulator
