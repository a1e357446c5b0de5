// Slabs, and JavaScript's views of them.
#include <cstring>
#include <span>

#include "addon/bridge.h"
#include "driver/handle_checks.h"
#include "driver/memory_type.h"
#include "driver/slab.h"
#include "threads/host_copy.h"

namespace execplace {
namespace {

std::span<std::byte> bytesOf(Napi::Value value) {
  void* data = nullptr;
  size_t length = 0;
  NAPI_THROW_IF_FAILED(
      value.Env(), napi_get_typedarray_info(value.Env(), value, nullptr, &length, &data, nullptr, nullptr),
      {});
  return {static_cast<std::byte*>(data), length * value.As<Napi::TypedArray>().ElementSize()};
}

Napi::Value describe(Napi::Env env, std::shared_ptr<Slab> slab) {
  auto info = Napi::Object::New(env);
  info["address"] = static_cast<double>(slab->address());
  info["id"] = numberOf(slab.get());
  info["handle"] = wrap(env, std::move(slab));
  return info;
}

// The buffer keeps the slab mapped for as long as JavaScript can reach it.
Napi::Value view(Arguments arguments) {
  const Napi::Env env = arguments.Env();
  auto held = makeReference(unwrap<Slab>(arguments[0]));
  const auto finalize = [](napi_env, void*, void* own) {
    releaseReference(static_cast<std::shared_ptr<void>*>(own));
  };
  napi_value buffer = nullptr;
  const napi_status status =
      napi_create_external_arraybuffer(env, reinterpret_cast<void*>(sizeOf(arguments[1])),
                                       sizeOf(arguments[2]), finalize, held.get(), &buffer);
  if (status == napi_no_external_buffers_allowed) {
    throw Error(
        "UNSUPPORTED",
        "this runtime forbids external buffers, as Electron does, so a JavaScript body at the host cannot "
        "view data. Use get() and set(), or a kernel, or run the scheduler in a Node.js process");
  }
  // When Node.js refuses a buffer with an exception, it still runs the finalizer. Napi::ArrayBuffer::New
  // would then free the finalizer twice, which is why this uses the C call.
  if (status == napi_ok || env.IsExceptionPending()) std::ignore = held.release();
  NAPI_THROW_IF_FAILED(env, status, {});
  return {env, buffer};
}

// Unpins each slab at once. A JavaScript view may keep a slab mapped for long, but does not need it pinned.
Napi::Value freeSlabs(Arguments arguments) {
  return inBackground(arguments.Env(), [slabs = takeAll<Slab>(arguments[0])] {
    for (const auto& slab : slabs) slab->unpin();
  });
}

void copyIn(Arguments arguments) {
  const auto from = bytesOf(arguments[1]);
  if (!from.empty())
    copyHostMemory(reinterpret_cast<std::byte*>(sizeOf(arguments[0])), from.data(), from.size());
}

void copyOut(Arguments arguments) {
  const auto to = bytesOf(arguments[1]);
  if (!to.empty()) copyHostMemory(to.data(), reinterpret_cast<std::byte*>(sizeOf(arguments[0])), to.size());
}

Napi::Value copyOutLater(Arguments arguments) {
  const auto* from = reinterpret_cast<std::byte*>(sizeOf(arguments[1]));
  return inBackground(arguments.Env(), [eventLoop = AddonState::of(arguments.Env()).eventLoop,
                                        slab = unwrap<Slab>(arguments[0]), from, to = bytesOf(arguments[2])] {
    eventLoop->runIfInstanceAlive([&] { copyHostMemoryInBackground(to.data(), from, to.size()); });
  });
}

// Each fill is four numbers: an address, a length in bytes, and the low and the high word of its pattern.
std::vector<double> fillsOf(Napi::Value value) {
  const auto numbers = value.As<Napi::Float64Array>();
  return {numbers.Data(), numbers.Data() + numbers.ElementLength()};
}

void fillAll(const std::vector<double>& fills) {
  for (size_t at = 0; at < fills.size(); at += 4) {
    const auto field = [&](size_t index) { return static_cast<uint64_t>(fills[at + index]); };
    auto* to = reinterpret_cast<std::byte*>(field(0));
    const uint64_t pattern = field(2) | field(3) << 32;
    size_t left = field(1);
    for (; left > sizeof pattern; left -= sizeof pattern, to += sizeof pattern)
      std::memcpy(to, &pattern, sizeof pattern);
    std::memcpy(to, &pattern, left);
  }
}

Napi::Value fillHostLater(Arguments arguments) {
  return inBackground(arguments.Env(),
                      [fills = fillsOf(arguments[0]), slabs = unwrapAll(arguments[1])] { fillAll(fills); });
}

// Makes a slab. A lack of memory is routine while data is being evicted, so it gives a reason and no error.
template <class... Parameters>
Napi::Value tryToAllocate(Napi::Env env, Parameters... parameters) {
  try {
    return describe(env, std::make_shared<Slab>(parameters...));
  } catch (const Error& error) {
    if (std::string_view(error.code()) != "OUT_OF_MEMORY") throw;
    auto refusal = Napi::Object::New(env);
    refusal["reason"] = error.what();
    return refusal;
  }
}

Napi::Value describeAddress(Arguments arguments) {
  const Napi::Value what = arguments[0];
  const uintptr_t address =
      what.IsBigInt() ? addressOf(what) : reinterpret_cast<uintptr_t>(bytesOf(what).data());
  const MemoryDescription found = describeMemory(address);
  auto description = Napi::Object::New(arguments.Env());
  description["type"] = std::string(found.type);
  description["device"] = found.device;
  description["room"] = static_cast<double>(found.room);
  return description;
}

}  // namespace

void defineMemory(Napi::Object exports) {
  define(exports, "allocateHost",
         [](Arguments arguments) { return tryToAllocate(arguments.Env(), sizeOf(arguments[0])); });
  define(exports, "allocateDevice", [](Arguments arguments) {
    return tryToAllocate(arguments.Env(), sizeOf(arguments[0]), intOf(arguments[1]), boolOf(arguments[2]));
  });
  define(exports, "borrowMemory", [](Arguments arguments) {
    auto owner = arguments[1].IsUndefined() ? nullptr : unwrap<void>(arguments[1]);
    return describe(arguments.Env(), std::make_shared<Slab>(sizeOf(arguments[0]), std::move(owner)));
  });
  define(exports, "freeSlabs", freeSlabs);
  define(exports, "adjustExternalMemory", [](Arguments arguments) {
    Napi::MemoryManagement::AdjustExternalMemory(arguments.Env(),
                                                 arguments[0].As<Napi::Number>().Int64Value());
  });
  define(exports, "view", view);
  define(exports, "copyIn", copyIn);
  define(exports, "copyOut", copyOut);
  define(exports, "copyOutLater", copyOutLater);
  define(exports, "fillHost", [](Arguments arguments) { fillAll(fillsOf(arguments[0])); });
  define(exports, "fillHostLater", fillHostLater);
  define(exports, "describeMemory", describeAddress);
  define(exports, "isMapped", [](Arguments arguments) {
    const uintptr_t first = sizeOf(arguments[0]);
    return Napi::Boolean::New(arguments.Env(), isMapped(first) && isMapped(first + sizeOf(arguments[1]) - 1));
  });
}

}  // namespace execplace
