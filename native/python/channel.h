// The errands of one Python thread, in order.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "lanes/callee.h"
#include "threads/exit_gate.h"

namespace execplace::python {

class Channel : public Callee {
 public:
  // On any thread. Neither waits for Python.
  void post(BodyCall bodyCall);
  bool tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& lane) override;

  // The thread ends after the errands that it has, and then calls `onEnd`. Only the first call counts.
  void close(std::function<void()> onEnd);

  // On the channel's thread, without the GIL: ends the errand under way with `reply`, and waits for the next.
  // Gives its request with its place active, or null once the channel is closed.
  const char* exchange(const char* reply);

  // On the channel's thread, once it has left Python. Should that be before the close, all errands fail until
  // then.
  void end();

 private:
  std::optional<BodyCall> awaitCall();
  void enter(const Context& context);

  const std::shared_ptr<Doorbell> doorbell_ = std::make_shared<Doorbell>();
  std::mutex mutex_;
  std::deque<BodyCall> calls_;
  std::function<void()> onEnd_;

  // The thread's own.
  std::optional<BodyCall> current_;
  std::optional<ExitGate> gate_;
  std::optional<Activation> active_;
};

}  // namespace execplace::python
