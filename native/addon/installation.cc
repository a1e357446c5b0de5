// What is installed on this machine. Asking creates no context.
#include <array>

#include "addon/bridge.h"
#include "driver/driver.h"

namespace execplace {
namespace {

Napi::Value describeDriver(Arguments arguments) {
  const cu::Driver& table = driver();
  auto missing = Napi::Object::New(arguments.Env());
#define EXECPLACE_LIST_IF_MISSING(name, since, parameters) \
  if (!table.name.isPresent()) missing[#name] = since;
  EXECPLACE_DRIVER_CALLS(EXECPLACE_LIST_IF_MISSING)
#undef EXECPLACE_LIST_IF_MISSING

  auto description = Napi::Object::New(arguments.Env());
  description["version"] = table.version;
  description["isSimulator"] = table.simulator != nullptr;
  description["queues"] = table.queues;
  description["missingCalls"] = missing;
  return description;
}

Napi::Value deviceName(Arguments arguments) {
  std::array<char, 256> name{};
  driver().cuDeviceGetName(name.data(), name.size() - 1, intOf(arguments[0]));
  return Napi::String::New(arguments.Env(), name.data());
}

}  // namespace

void defineInstallation(Napi::Object exports) {
  define(exports, "describeDriver", describeDriver);
  define(exports, "deviceName", deviceName);
}

}  // namespace execplace
