// JavaScript's side of the C API.
#include "addon/bridge.h"
#include "c_api/api.h"
#include "c_api/body.h"

namespace execplace {
namespace {

std::string requestOf(Napi::Value value) {
  const auto bytes = value.As<Napi::Uint8Array>();
  return {bytes.Data(), bytes.Data() + bytes.ElementLength()};
}

Napi::Value callBodyNow(Arguments arguments) {
  const cu::Stream stream = streamOf(arguments[2]);
  return Napi::String::New(arguments.Env(),
                           callBody(requestOf(arguments[0]), unwrap<Context>(arguments[1]).get(), stream));
}

Napi::Value callBodyOnHost(Arguments arguments) {
  return inBackground(
      arguments.Env(),
      [request = requestOf(arguments[0]), slabs = unwrapAll(arguments[1])] {
        return callBody(request, nullptr, nullptr);
      },
      [](Napi::Env env, const std::string& reply) { return Napi::String::New(env, reply); });
}

}  // namespace

void defineCApi(Napi::Object exports) {
  exports["cEntry"] = bigintOf(exports.Env(), reinterpret_cast<void*>(&execplace_get_api));
  exports["cCallee"] = numberOf(&cCallee());
  define(exports, "callBodyNow", callBodyNow);
  define(exports, "callBodyOnHost", callBodyOnHost);
}

}  // namespace execplace
