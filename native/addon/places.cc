// Devices, contexts, partitions and streams.
#include <vector>

#include "addon/bridge.h"
#include "driver/partition.h"
#include "driver/stream.h"

namespace execplace {
namespace {

int attribute(int which, int device) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, which, device);
  return value;
}

Napi::Value deviceCount(Arguments arguments) {
  int count = 0;
  driver().cuDeviceGetCount(&count);
  return Napi::Number::New(arguments.Env(), count);
}

Napi::Value deviceLimits(Arguments arguments) {
  const int device = intOf(arguments[0]);
  auto limits = Napi::Object::New(arguments.Env());
  limits["capability"] =
      attribute(cu::kCapabilityMajor, device) * 10 + attribute(cu::kCapabilityMinor, device);
  limits["gridX"] = attribute(cu::kMaxGridX, device);
  limits["gridY"] = attribute(cu::kMaxGridY, device);
  limits["gridZ"] = attribute(cu::kMaxGridZ, device);
  limits["blockX"] = attribute(cu::kMaxBlockX, device);
  limits["blockY"] = attribute(cu::kMaxBlockY, device);
  limits["blockZ"] = attribute(cu::kMaxBlockZ, device);
  limits["threads"] = attribute(cu::kMaxThreadsPerBlock, device);
  limits["sharedBytes"] = attribute(cu::kMaxSharedBytes, device);
  return limits;
}

// Asked for on the thread that made the context, so that a failure leaves nothing behind.
struct Described {
  std::shared_ptr<Context> context;
  unsigned smCount = 0;
  int maxUrgency = 0;

  explicit Described(std::shared_ptr<Context> described) : context(std::move(described)) {
    const bool canAsk = driver().cuCtxGetDevResource.isPresent();
    smCount = canAsk ? context->sms().smCount : attribute(cu::kSmCount, context->device());
    const Activation active(context->home());
    int least = 0;
    int greatest = 0;
    driver().cuCtxGetStreamPriorityRange(&least, &greatest);
    maxUrgency = -greatest;
  }

  Napi::Value toJs(Napi::Env env) && {
    auto info = Napi::Object::New(env);
    info["address"] = bigintOf(env, context->handle());
    info["id"] = Napi::BigInt::New(env, context->id());
    info["kind"] = context->isPrimary() ? "device" : context->green() ? "green" : "context";
    info["device"] = context->device();
    info["smCount"] = smCount;
    info["maxUrgency"] = maxUrgency;
    info["handle"] = wrap(env, std::move(context));
    return info;
  }
};

Napi::Value split(Arguments arguments) {
  auto partition = std::make_shared<Partition>(unwrap<Context>(arguments[0]), boolOf(arguments[2]));
  const auto array = arguments[1].As<Napi::Uint32Array>();
  std::vector<unsigned> sizes(array.Data(), array.Data() + array.ElementLength());
  return inBackground(
      arguments.Env(),
      [partition = std::move(partition), sizes = std::move(sizes)] {
        const auto contexts = Partition::carve(partition, sizes);
        return std::vector<Described>(contexts.begin(), contexts.end());
      },
      [](Napi::Env env, std::vector<Described> contexts) {
        auto infos = Napi::Array::New(env);
        for (Described& context : contexts) infos[infos.Length()] = std::move(context).toJs(env);
        return infos;
      });
}

Napi::Value activate(Arguments arguments) {
  const auto context = unwrap<Context>(arguments[0]);
  if (!context->isAlive()) throw Error("CLOSED", "The context was destroyed before its place was released");
  const Activation active(*context);
  return arguments[1].As<Napi::Function>().Call({});
}

Napi::Value createStream(Arguments arguments) {
  auto stream = std::make_shared<Stream>(unwrap<Context>(arguments[0]), intOf(arguments[1]));
  auto info = Napi::Object::New(arguments.Env());
  info["address"] = bigintOf(arguments.Env(), stream->handle());
  info["handle"] = wrap(arguments.Env(), std::move(stream));
  return info;
}

template <class RawHandle>
Napi::Value borrow(Arguments arguments) {
  return Described(Context::borrow(reinterpret_cast<RawHandle>(addressOf(arguments[0]))))
      .toJs(arguments.Env());
}

}  // namespace

void definePlaces(Napi::Object exports) {
  define(exports, "deviceCount", deviceCount);
  define(exports, "deviceLimits", deviceLimits);
  define(exports, "primaryContext", [](Arguments arguments) {
    return Described(Context::primary(intOf(arguments[0]))).toJs(arguments.Env());
  });
  define(exports, "borrowContext", borrow<cu::Context>);
  define(exports, "borrowGreenContext", borrow<cu::GreenContext>);
  define(exports, "grantedSms", [](Arguments arguments) {
    return Napi::Number::New(arguments.Env(),
                             grantedSms(*unwrap<Context>(arguments[0]), intOf(arguments[1])));
  });
  define(exports, "split", split);
  define(exports, "activate", activate);
  define(exports, "createStream", createStream);
}

}  // namespace execplace
