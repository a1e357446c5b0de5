// The functions behind include/execplace.h.
#include "c_api/api.h"

#include <array>
#include <cstdio>
#include <string_view>

#include "driver/picked_streams.h"

struct execplace_place {
  std::shared_ptr<execplace::PickedStreams> streams;
};

namespace execplace {
namespace {

// A fixed buffer, so that reporting a failure cannot fail.
thread_local std::array<char, 512> lastError{};

execplace_status statusOf(std::string_view code) {
  if (code == "INVALID_ARGUMENT") return EXECPLACE_INVALID_ARGUMENT;
  if (code == "NO_DEVICE") return EXECPLACE_NO_DEVICE;
  if (code == "UNSUPPORTED") return EXECPLACE_UNSUPPORTED;
  if (code == "CLOSED") return EXECPLACE_CLOSED;
  if (code == "OUT_OF_MEMORY") return EXECPLACE_OUT_OF_MEMORY;
  return code == "DEVICE_FAULT" ? EXECPLACE_DEVICE_FAULT : EXECPLACE_CUDA_ERROR;
}

execplace_status fail(std::string_view code, const char* message) noexcept {
  std::snprintf(lastError.data(), lastError.size(), "%s", message);
  return statusOf(code);
}

template <class Body>
execplace_status guarded(Body body) noexcept {
  try {
    body();
    return EXECPLACE_SUCCESS;
  } catch (const Error& error) {
    return fail(error.code(), error.what());
  } catch (const std::exception& error) {
    return fail("OUT_OF_MEMORY", error.what());
  }
}

template <class Pointee>
Pointee* nonNull(Pointee* pointer, const char* name) {
  if (!pointer) throw Error("INVALID_ARGUMENT", std::string(name) + " must not be null");
  return pointer;
}

execplace_status placeFromContext(cu::Context handle, int device, execplace_place** place) {
  return guarded([&] {
    *nonNull(place, "place") = nullptr;
    const auto context = Context::borrow(nonNull(handle, "context"));
    if (device != -1 && device != context->device()) {
      throw Error("INVALID_ARGUMENT", "device must be -1, or " + std::to_string(context->device()) +
                                          ", where the context is, but got " + std::to_string(device));
    }
    *place = new execplace_place{PickedStreams::of(context)};
  });
}

execplace_status placeContext(const execplace_place* place, cu::Context* context) {
  return guarded(
      [&] { *nonNull(context, "context") = nonNull(place, "place")->streams->context().handle(); });
}

execplace_status placeDevice(const execplace_place* place, int* device) {
  return guarded([&] { *nonNull(device, "device") = nonNull(place, "place")->streams->context().device(); });
}

execplace_status placePickStream(execplace_place* place, int priority, cu::Stream* stream) {
  return guarded([&] {
    nonNull(stream, "stream");
    PickedStreams& streams = *nonNull(place, "place")->streams;
    streams.context().requireAlive();
    *stream = streams.pick(priority);
  });
}

constexpr execplace_api kApi{
    .version = EXECPLACE_API_VERSION,
    .last_error = []() -> const char* { return lastError.data(); },
    .place_from_context = placeFromContext,
    .place_release = [](execplace_place* place) { delete place; },
    .place_context = placeContext,
    .place_device = placeDevice,
    .place_pick_stream = placePickStream,
};

}  // namespace
}  // namespace execplace

const execplace_api* execplace_get_api(unsigned version) {
  return version >= 1 && version <= EXECPLACE_API_VERSION ? &execplace::kApi : nullptr;
}
