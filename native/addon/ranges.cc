// NVTX ranges around what JavaScript does. Lanes push their own ranges, from kLabel commands.
#include "addon/bridge.h"
#include "nvtx/nvtx.h"

namespace execplace {

void defineRanges(Napi::Object exports) {
  define(exports, "hasProfiler",
         [](Arguments arguments) { return Napi::Boolean::New(arguments.Env(), nvtx::isAttached()); });
  define(exports, "pushRange", [](Arguments arguments) { nvtx::push(textOf(arguments[0])); });
  define(exports, "popRange", [](Arguments) { nvtx::pop(); });
  define(exports, "startRange", [](Arguments arguments) {
    return Napi::BigInt::New(arguments.Env(), nvtx::start(textOf(arguments[0])));
  });
  define(exports, "endRange", [](Arguments arguments) { nvtx::end(addressOf(arguments[0])); });
}

}  // namespace execplace
