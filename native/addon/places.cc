// Devices, contexts, partitions and streams.
#include <limits>
#include <vector>

#include "addon/thread_safe_promise.h"
#include "driver/foreign_stream.h"
#include "driver/partition.h"
#include "driver/picked_streams.h"
#include "driver/queues.h"

namespace execplace {
namespace {

Napi::Value deviceCount(Arguments arguments) {
  int count = 0;
  driver().cuDeviceGetCount(&count);
  return Napi::Number::New(arguments.Env(), count);
}

Napi::Value deviceLimits(Arguments arguments) {
  const int device = intOf(arguments[0]);
  auto limits = Napi::Object::New(arguments.Env());
  limits["capability"] =
      deviceAttribute(cu::kCapabilityMajor, device) * 10 + deviceAttribute(cu::kCapabilityMinor, device);
  limits["gridX"] = deviceAttribute(cu::kMaxGridX, device);
  limits["gridY"] = deviceAttribute(cu::kMaxGridY, device);
  limits["gridZ"] = deviceAttribute(cu::kMaxGridZ, device);
  limits["blockX"] = deviceAttribute(cu::kMaxBlockX, device);
  limits["blockY"] = deviceAttribute(cu::kMaxBlockY, device);
  limits["blockZ"] = deviceAttribute(cu::kMaxBlockZ, device);
  limits["threads"] = deviceAttribute(cu::kMaxThreadsPerBlock, device);
  limits["sharedBytes"] = deviceAttribute(cu::kMaxSharedBytes, device);
  limits["reachesHost"] = deviceAttribute(cu::kReachesRegisteredMemory, device) != 0;
  size_t totalBytes = 0;
  driver().cuDeviceTotalMem(&totalBytes, device);
  limits["totalBytes"] = static_cast<double>(totalBytes);
  return limits;
}

// A context and the properties that JavaScript is told. They are queried on the thread that made the context,
// so that a failed query releases the context there and leaves nothing behind.
struct ContextInfo {
  std::shared_ptr<Context> context;
  unsigned smCount = 0;
  int maxUrgency = 0;

  explicit ContextInfo(std::shared_ptr<Context> described) : context(std::move(described)) {
    const bool canAsk = driver().cuCtxGetDevResource.isPresent();
    smCount = canAsk ? context->sms().smCount : deviceAttribute(cu::kSmCount, context->device());
    maxUrgency = context->maxUrgency();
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
        const auto contexts = Partition::createContexts(partition, sizes);
        return std::vector<ContextInfo>(contexts.begin(), contexts.end());
      },
      [](Napi::Env env, std::vector<ContextInfo> contexts) {
        auto infos = Napi::Array::New(env);
        for (ContextInfo& context : contexts) infos[infos.Length()] = std::move(context).toJs(env);
        return infos;
      });
}

Napi::Value activate(Arguments arguments) {
  const auto context = unwrap<Context>(arguments[0]);
  context->requireAlive();
  const Activation active(*context);
  return arguments[1].As<Napi::Function>().Call({});
}

// Keeps lanes and Python threads from making the context current, until the returned handle is released.
Napi::Value reserve(Arguments arguments) {
  const Napi::Env env = arguments.Env();
  const auto context = unwrap<Context>(arguments[0]);
  const ThreadSafePromise acquired(env);
  if (context->activationLock.reserve(acquired)) acquired.resolve(env);

  auto reservation = Napi::Object::New(env);
  reservation["handle"] =
      wrap(env, {context.get(), [context](void*) { context->activationLock.unreserve(); }});
  reservation["acquired"] = acquired.promise();
  return reservation;
}

// After a kernel has faulted, every driver call fails. The calls here are among the cheapest, and wait for
// nothing.
void checkHealth(Arguments arguments) {
  const Activation active(unwrap<Context>(arguments[0])->primaryOrSelf());
  const CaptureExemption exemption;
  cu::Event event = nullptr;
  driver().cuEventCreate(&event, cu::kEventDisableTiming);
  const cu::Result result = driver().cuEventQuery.attempt(event);
  driver().cuEventDestroy(event);
  if (result != cu::kSuccess) throw driverError("cuEventQuery", result);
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
  return ContextInfo(Context::borrow(reinterpret_cast<RawHandle>(addressOf(arguments[0]))))
      .toJs(arguments.Env());
}

}  // namespace

void definePlaces(Napi::Object exports) {
  define(exports, "deviceCount", deviceCount);
  define(exports, "deviceLimits", deviceLimits);
  define(exports, "primaryContext", [](Arguments arguments) {
    return ContextInfo(Context::primary(intOf(arguments[0]))).toJs(arguments.Env());
  });
  define(exports, "borrowContext", borrow<cu::Context>);
  define(exports, "borrowGreenContext", borrow<cu::GreenContext>);
  define(exports, "grantedSms", [](Arguments arguments) {
    return Napi::Number::New(arguments.Env(),
                             grantedSms(*unwrap<Context>(arguments[0]), intOf(arguments[1])));
  });
  define(exports, "split", split);
  define(exports, "activate", activate);
  define(exports, "checkHealth", checkHealth);
  define(exports, "reserve", reserve);
  define(exports, "createStream", createStream);
  define(exports, "claimQueues", [](Arguments arguments) {
    const auto set = boolOf(arguments[1]) ? QueueClaim::Set::kCopy : QueueClaim::Set::kCompute;
    return wrap(arguments.Env(), std::make_shared<QueueClaim>(*unwrap<Context>(arguments[0]), set));
  });
  define(exports, "queueShare", [](Arguments arguments) {
    const int share = unwrap<QueueClaim>(arguments[0])->share();
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    return Napi::Number::New(arguments.Env(), share == QueueClaim::kUnlimited ? kInfinity : share);
  });
  define(exports, "deviceOfStream", [](Arguments arguments) -> Napi::Value {
    const cu::Stream stream = streamOf(arguments[0]);
    if (isDefaultStream(stream)) return arguments[1];
    return Napi::Number::New(arguments.Env(), contextOfStream(stream)->device());
  });
  define(exports, "orderStreams", [](Arguments arguments) {
    orderStreams(streamOf(arguments[0]), streamOf(arguments[1]), *Context::primary(intOf(arguments[2])));
  });
  define(exports, "pickedStreams", [](Arguments arguments) {
    return wrap(arguments.Env(), PickedStreams::of(unwrap<Context>(arguments[0])));
  });
  define(exports, "pickStream", [](Arguments arguments) {
    return bigintOf(arguments.Env(), unwrap<PickedStreams>(arguments[0])->pick(intOf(arguments[1])));
  });
  define(exports, "awaitPicked", [](Arguments arguments) {
    return inBackground(arguments.Env(),
                        [streams = unwrap<PickedStreams>(arguments[0])] { streams->synchronize(); });
  });
}

}  // namespace execplace
