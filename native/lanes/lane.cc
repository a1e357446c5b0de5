#include "lanes/lane.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>

#include "threads/exit_gate.h"

namespace execplace {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a thread costs more than a small kernel, so a lane stays up for a while after its last work.
constexpr Clock::duration kSpin = std::chrono::microseconds(200);

// Copies and graphs of small kernels end soon, and a nap in a virtual machine can overrun by a tenth of one.
constexpr Clock::duration kBriefSpin = std::chrono::milliseconds(10);

// After that it polls ever more rarely: noticing late adds a small share to the time that the work took.
constexpr int kLatenessDivisor = 64;
constexpr Clock::duration kLongestNap = std::chrono::milliseconds(1);

// A body's driver calls contend with the polls for the driver's locks, and get a tenth slower.
constexpr Clock::duration kPollGapBesideBody = std::chrono::microseconds(25);

}  // namespace

Lane::Lane(std::shared_ptr<Context> context, Reporter& reporter)
    : context_(std::move(context)),
      shared_{reporter, std::make_shared<Doorbell>(), {}},
      thread_(&Lane::run, this) {}

Lane::~Lane() {
  stop();
  thread_.join();
}

Feeder* Lane::addStream(std::shared_ptr<Stream> stream, std::shared_ptr<Timeline> timeline) {
  auto& party = parties_[stream->urgency()];
  if (!party) party = std::make_shared<CopyParty>(context_->device(), stream->urgency());
  auto feeder = std::make_unique<Feeder>(std::move(stream), std::move(timeline), party, shared_);
  const std::lock_guard lock(inboxMutex_);
  return newFeeders_.emplace_back(std::move(feeder)).get();
}

void Lane::enqueue(Feeder* feeder, Batch batch) {
  {
    const std::lock_guard lock(inboxMutex_);
    newBatches_.emplace_back(feeder, std::move(batch));
  }
  ring();
}

void Lane::stop() {
  isStopping_ = true;
  ring();
}

void Lane::run() {
  pthread_setname_np(pthread_self(), "execplace lane");
  prctl(PR_SET_TIMERSLACK, 1000);  // the default of 50 µs is longer than the first naps

  auto lastProgress = Clock::now();
  for (;;) {
    const bool hasRung = shared_.doorbell->answer();
    if (hasRung) takeInbox();
    if (isStopping_) break;
    if (step() || hasRung) {
      lastProgress = Clock::now();
    } else if (const auto quiet = Clock::now() - lastProgress;
               quiet < (hasBriefWork() ? kBriefSpin : kSpin)) {
      std::this_thread::yield();
    } else if (std::ranges::any_of(feeders_, &Feeder::isWatching)) {
      shared_.doorbell->sleep(std::min(quiet / kLatenessDivisor, kLongestNap));
    } else {
      shared_.doorbell->sleep();
    }
  }

  const ExitGate gate;
  const bool isAlive = context_->isAlive();
  for (const auto& feeder : feeders_) feeder->finish(isAlive);
  if (isAlive) shared_.events.destroyAll();
  exemption_.reset();
  driver().cuCtxSetCurrent.attempt(nullptr);
}

bool Lane::step() {
  const ExitGate gate;
  // The stream decides the SMs, so a lane never needs a green context current. If this fails, so do the
  // calls that follow, and they report it.
  if (!isActive_) isActive_ = driver().cuCtxSetCurrent.insist(context_->home().handle()) == cu::kSuccess;
  if (!exemption_) exemption_.emplace();

  const bool mayPoll = isPollDue();
  bool progressed = false;
  for (const auto& feeder : feeders_) {
    progressed |= feeder->issueSome();
    if (mayPoll) progressed |= feeder->poll();
  }
  return progressed;
}

bool Lane::isPollDue() {
  if (std::ranges::none_of(feeders_, &Feeder::isLent)) return true;
  const auto now = Clock::now();
  if (now - lastPoll_ < kPollGapBesideBody) return false;
  lastPoll_ = now;
  return true;
}

bool Lane::hasBriefWork() const { return std::ranges::any_of(feeders_, &Feeder::hasBriefWork); }

void Lane::takeInbox() {
  const std::lock_guard lock(inboxMutex_);
  for (auto& feeder : newFeeders_) {
    const auto slot = std::ranges::upper_bound(feeders_, feeder->urgency(), std::greater{}, &Feeder::urgency);
    feeders_.insert(slot, std::move(feeder));
  }
  for (auto& [feeder, batch] : newBatches_) feeder->append(std::move(batch));
  newFeeders_.clear();
  newBatches_.clear();
}

}  // namespace execplace
