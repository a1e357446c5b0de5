// What runs task bodies that are not JavaScript.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "driver/stream.h"
#include "threads/doorbell.h"

namespace execplace {

// One call of a body. What the request and the reply say is between the callee and the TypeScript that uses
// it.
struct BodyCall {
  std::string request;
  // The callee's alone until it replies. Null at the host.
  std::shared_ptr<Stream> stream;
  // Called once, on any thread.
  std::function<void(std::string)> reply;
};

// The reply that all callees have in common.
inline std::string failureReply(const std::string& reason) { return "!" + reason; }

class Callee {
 public:
  virtual ~Callee() = default;

  // Called on a lane, so it does not wait. If it returns false, `lane` rings when it is worth asking again.
  virtual bool tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& lane) = 0;
};

}  // namespace execplace
