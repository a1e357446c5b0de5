#include "driver/foreign_stream.h"

#include "driver/handle_checks.h"

namespace execplace {
namespace {

// Ordering a stream against one that is being captured would draw it into the capture.
void requireNotCapturing(cu::Stream stream) {
  int status = 0;
  const auto& query = driver().cuStreamIsCapturing;
  const cu::Result result = query.attempt(stream, &status);
  if (result == cu::kCaptureImplicit) {
    throw Error("UNSUPPORTED", "The default stream waits for a stream that is being captured into a graph");
  }
  if (result != cu::kSuccess) throw driverError(query.name, result);
  if (status != 0) throw Error("UNSUPPORTED", "The stream is being captured into a graph");
}

}  // namespace

std::shared_ptr<Context> contextOfStream(cu::Stream stream) {
  requireMapped(stream, "CUstream");
  cu::Context context = nullptr;
  try {
    probe("CUstream", driver().cuStreamGetCtx, stream, &context);
  } catch (const Error& error) {
    // From CUDA 12.5 to 12.9, cuStreamGetCtx does not support a stream from cuGreenCtxStreamCreate.
    if (std::string_view(error.code()) != "UNSUPPORTED") throw;
    cu::GreenContext green = nullptr;
    probe("CUstream", driver().cuStreamGetGreenCtx, stream, &green);
    if (!green) throw;
    return Context::borrow(green);
  }
  return Context::borrow(context);
}

void orderStreams(cu::Stream earlier, cu::Stream later, const Context& defaults) {
  // An event is recorded only in its own context, but any context can wait for it.
  const auto recorder = isDefaultStream(earlier) ? nullptr : contextOfStream(earlier);
  const auto waiter = isDefaultStream(later) ? nullptr : contextOfStream(later);

  const Activation recording(recorder ? recorder->primaryOrSelf() : defaults);
  requireNotCapturing(earlier);
  cu::Event handle = nullptr;
  driver().cuEventCreate(&handle, cu::kEventDisableTiming);
  // The event may be destroyed as soon as the wait has been issued.
  const std::shared_ptr<CUevent_st> event(handle,
                                          [](cu::Event own) { driver().cuEventDestroy.attempt(own); });
  driver().cuEventRecord(handle, earlier);

  const Activation waiting(waiter ? waiter->primaryOrSelf() : defaults);
  requireNotCapturing(later);
  driver().cuStreamWaitEvent(later, handle, 0);
}

}  // namespace execplace
