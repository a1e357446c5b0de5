// What the `debug` option asks of the simulator. These must not be called on a real driver.
#include <dlfcn.h>

#include <vector>

#include "addon/bridge.h"
#include "driver/driver.h"
#include "simulator/controls.h"

#define EXECPLACE_SIMULATOR_CALL(name) reinterpret_cast<decltype(&(name))>(dlsym(driver().simulator, #name))

namespace execplace {
namespace {

Napi::Value confine(Arguments arguments) {
  const auto list = arguments[1].As<Napi::Array>();
  std::vector<ExecplaceSimulatorRange> ranges;
  for (uint32_t i = 0; i < list.Length(); ++i) {
    const auto range = list.Get(i).As<Napi::Object>();
    ranges.push_back({sizeOf(range["address"]), sizeOf(range["bytes"]), boolOf(range["isWritable"])});
  }
  const int id = EXECPLACE_SIMULATOR_CALL(execplaceSimulatorConfine)(streamOf(arguments[0]), ranges.data(),
                                                                     ranges.size());
  return Napi::Number::New(arguments.Env(), id);
}

Napi::Value endConfinement(Arguments arguments) {
  const ExecplaceSimulatorStray stray =
      EXECPLACE_SIMULATOR_CALL(execplaceSimulatorEndConfinement)(intOf(arguments[0]));
  if (stray.bytes == 0) return arguments.Env().Undefined();
  auto result = Napi::Object::New(arguments.Env());
  result["address"] = static_cast<double>(stray.address);
  result["bytes"] = static_cast<double>(stray.bytes);
  result["isWrite"] = stray.isWrite;
  return result;
}

}  // namespace

void defineSimulator(Napi::Object exports) {
  define(exports, "confine", confine);
  define(exports, "endConfinement", endConfinement);
}

}  // namespace execplace
