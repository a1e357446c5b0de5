#include "python/channel.h"

#include <thread>

namespace execplace::python {
namespace {

using Clock = std::chrono::steady_clock;

// How long a Python thread spins before it sleeps. In a chain of bodies the next call comes within a few
// microseconds, and waking a thread takes ten times as long.
constexpr Clock::duration kSpin = std::chrono::microseconds(200);

}  // namespace

void Channel::post(BodyCall bodyCall) {
  {
    const std::lock_guard lock(mutex_);
    calls_.push_back(std::move(bodyCall));
  }
  doorbell_->ring();
}

bool Channel::tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& /*lane*/) {
  post(std::move(bodyCall));
  return true;
}

void Channel::close(std::function<void()> onEnd) {
  {
    const std::lock_guard lock(mutex_);
    if (!onEnd_) onEnd_ = std::move(onEnd);
  }
  doorbell_->ring();
}

const char* Channel::exchange(const char* reply) {
  for (std::string text = reply;;) {
    active_.reset();
    if (current_) {
      // The stream is released before the reply, because the reply may let the place close, and the place
      // must then hold the last reference to its stream.
      current_->stream.reset();
      current_->reply(std::move(text));
    }
    gate_.reset();

    current_ = awaitCall();
    gate_.emplace();
    if (!current_) return nullptr;
    try {
      if (current_->stream) enter(current_->stream->context());
      return current_->request.c_str();
    } catch (const Error& error) {
      text = failureReply(error.what());
    }
  }
}

void Channel::end() {
  const std::string reply = failureReply("Python's thread has ended. The reason is on stderr");
  while (exchange(reply.c_str())) continue;
  gate_.reset();
  onEnd_();
}

std::optional<BodyCall> Channel::awaitCall() {
  for (const auto start = Clock::now();;) {
    {
      const std::lock_guard lock(mutex_);
      if (!calls_.empty()) {
        BodyCall bodyCall = std::move(calls_.front());
        calls_.pop_front();
        return bodyCall;
      }
      if (onEnd_) return std::nullopt;
    }
    while (!doorbell_->consume())
      Clock::now() - start < kSpin ? std::this_thread::yield() : doorbell_->sleep();
  }
}

// Makes the context current, after waiting for its lock if it is green.
void Channel::enter(const Context& context) {
  ContextLock::Guard guard = ContextLock::noGuard();
  while (context.green() && !(guard = context.activationLock.tryAcquire(doorbell_))) {
    gate_.reset();
    doorbell_->sleep();
    doorbell_->consume();
    gate_.emplace();
  }
  context.requireAlive();
  active_.emplace(context.handle(), std::move(guard));
}

}  // namespace execplace::python
