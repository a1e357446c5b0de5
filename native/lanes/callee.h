// The interface through which a lane calls task bodies that are written in C or Python.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "driver/stream.h"
#include "threads/doorbell.h"

namespace execplace {

// One call of a body, or another request to a Python thread. The lane does not read the request or the reply:
// their format is agreed between the callee and its TypeScript side in src/bindings.
struct BodyCall {
  std::string request;
  // Only the callee may use this stream until it replies. Null if the call has no stream, as at the host
  // place.
  std::shared_ptr<Stream> stream;
  // The callee calls this once, on any thread.
  std::function<void(std::string)> reply;
};

// The one form of reply that all callees share: the call failed, for this reason.
inline std::string failureReply(const std::string& reason) { return "!" + reason; }

class Callee {
 public:
  virtual ~Callee() = default;

  // Runs or queues the call. A lane calls this, so it must not wait for its thread or context to be free.
  // If it returns false the call was not taken, and `lane` is rung when the lane should try again.
  virtual bool tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& lane) = 0;
};

}  // namespace execplace
