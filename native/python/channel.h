// The queue of calls for one Python thread, which serves them in order.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "lanes/callee.h"
#include "threads/exit_gate.h"

namespace execplace::python {

class Channel : public Callee {
 public:
  // Both queue a call, from any thread. Neither waits for Python.
  void post(BodyCall bodyCall);
  bool tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& lane) override;

  // The thread ends after the calls that are queued, and then calls `onEnd`. Only the first close() counts.
  void close(std::function<void()> onEnd);

  // Finishes the current call with `reply`, and waits for the next one. Returns its request, with its
  // stream's context current, or null once the channel is closed. Python calls this on the channel's thread,
  // without the GIL.
  const char* exchange(const char* reply);

  // Called on the channel's thread once it has left Python. If the channel is not closed yet, this fails
  // every call until it is.
  void end();

 private:
  std::optional<BodyCall> awaitCall();
  void enter(const Context& context);

  const std::shared_ptr<Doorbell> doorbell_ = std::make_shared<Doorbell>();
  std::mutex mutex_;
  std::deque<BodyCall> calls_;
  std::function<void()> onEnd_;

  // Only the channel's thread uses these.
  std::optional<BodyCall> current_;
  std::optional<ExitGate> gate_;
  std::optional<Activation> active_;
};

}  // namespace execplace::python
