#include "python/channel.h"

#include <thread>

namespace execplace::python {
namespace {

using Clock = std::chrono::steady_clock;

// In a chain of bodies the next comes within a few microseconds, and waking a thread takes ten times as long.
constexpr Clock::duration kSpin = std::chrono::microseconds(200);

}  // namespace

void Channel::post(Errand errand) {
  {
    const std::lock_guard lock(mutex_);
    errands_.push_back(std::move(errand));
  }
  doorbell_->ring();
}

bool Channel::take(Errand& errand, const std::shared_ptr<Doorbell>& /*lane*/) {
  post(std::move(errand));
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
      // The reply may let the place close, which must find the last reference to its stream in its own hands.
      current_->stream.reset();
      current_->reply(std::move(text));
    }
    gate_.reset();

    current_ = awaitErrand();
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

std::optional<Errand> Channel::awaitErrand() {
  for (const auto start = Clock::now();;) {
    {
      const std::lock_guard lock(mutex_);
      if (!errands_.empty()) {
        Errand errand = std::move(errands_.front());
        errands_.pop_front();
        return errand;
      }
      if (onEnd_) return std::nullopt;
    }
    while (!doorbell_->answer())
      Clock::now() - start < kSpin ? std::this_thread::yield() : doorbell_->sleep();
  }
}

void Channel::enter(const Context& context) {
  Tenancy::Turn turn = Tenancy::noTurn();
  while (context.green() && !(turn = context.tenancy.attempt(doorbell_))) {
    gate_.reset();
    doorbell_->sleep();
    doorbell_->answer();
    gate_.emplace();
  }
  context.requireAlive();
  active_.emplace(context.handle(), std::move(turn));
}

}  // namespace execplace::python
