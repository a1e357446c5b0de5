#include "lanes/lane.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>

#include "lanes/helpers.h"
#include "threads/exit_gate.h"

namespace execplace {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a thread takes longer than a small kernel runs, so a lane spins for this long after its last
// progress.
constexpr Clock::duration kSpin = std::chrono::microseconds(200);

// A lane spins for longer while a copy or a graph is in flight. Copies and graphs of small kernels end soon,
// and in a virtual machine a sleep can overrun by a tenth of their duration. A preemptible stream is treated
// alike, since it runs dry if its next slice is late.
constexpr Clock::duration kLongSpin = std::chrono::milliseconds(10);

// After spinning, a lane sleeps between polls for a fraction of the time that it has been waiting. So
// noticing a completion late adds only a small share to the time that the work took.
constexpr int kBackoffDivisor = 64;
constexpr Clock::duration kMaxSleep = std::chrono::milliseconds(1);

// While a body has one of its streams, a lane polls only this often. Constant polling contends for the
// driver's locks, and slows the body's own driver calls by a tenth.
constexpr Clock::duration kPollIntervalDuringBody = std::chrono::microseconds(25);

}  // namespace

Lane::Lane(std::shared_ptr<Context> context, LaneStatus& status, size_t mostHelpers)
    : context_(std::move(context)),
      resources_{status, std::make_shared<Doorbell>(), Demand(context_->device()), {}, {}},
      mostHelpers_(mostHelpers),
      thread_(&Lane::run, this) {}

Lane::~Lane() {
  stop();
  thread_.join();
}

StreamIssuer* Lane::addStream(std::shared_ptr<Stream> stream, Precedence precedence,
                              std::shared_ptr<StreamTimeline> timeline) {
  auto& tenant = copyTenants_[stream->urgency()];
  if (!tenant) tenant = std::make_shared<CopyTenant>(context_->device(), stream->urgency());
  auto issuer =
      std::make_unique<StreamIssuer>(std::move(stream), precedence, std::move(timeline), tenant, resources_);
  const std::lock_guard lock(inboxMutex_);
  return newIssuers_.emplace_back(std::move(issuer)).get();
}

void Lane::enqueue(StreamIssuer* issuer, CommandBatch batch) {
  {
    const std::lock_guard lock(inboxMutex_);
    newBatches_.emplace_back(issuer, std::move(batch));
  }
  ring();
}

void Lane::stop() {
  isStopping_ = true;
  ring();
}

void Lane::run() {
  pthread_setname_np(pthread_self(), "execplace lane");
  prctl(PR_SET_TIMERSLACK, 1000);  // the default of 50 µs is longer than the first sleeps

  auto lastProgress = Clock::now();
  for (;;) {
    const bool hasRung = resources_.doorbell->consume();
    if (hasRung) takeInbox();
    if (isStopping_) break;
    if (step() || hasRung) {
      lastProgress = Clock::now();
    } else if (const auto idle = Clock::now() - lastProgress;
               idle < (std::ranges::any_of(issuers_, &StreamIssuer::needsPromptPolls) ? kLongSpin : kSpin)) {
      std::this_thread::yield();
    } else if (std::ranges::any_of(issuers_, &StreamIssuer::isWatching)) {
      resources_.doorbell->sleep(std::min(idle / kBackoffDivisor, kMaxSleep));
    } else {
      resources_.doorbell->sleep();
    }
  }

  resources_.demand.set(kLowestRank);
  const ExitGate gate;
  const bool isAlive = context_->isAlive();
  for (const auto& issuer : issuers_) issuer->finish(isAlive);
  if (isAlive) resources_.events.destroyAll();
  exemption_.reset();
  driver().cuCtxSetCurrent.attempt(nullptr);
}

// One pass over the lane's streams, the most urgent first. Returns whether any made progress.
bool Lane::step() {
  const ExitGate gate;
  // A kernel's stream decides its SMs, so a lane never needs a green context current. If setting the context
  // fails, so do the calls that follow, and they report the error.
  if (!isActive_)
    isActive_ = driver().cuCtxSetCurrent.attemptTwice(context_->primaryOrSelf().handle()) == cu::kSuccess;
  if (!exemption_) exemption_.emplace();

  const bool mayPoll = isPollDue();
  bool progressed = issueHelped();
  for (const auto& issuer : issuers_) {
    if (std::ranges::find(helped_, issuer.get()) == helped_.end()) progressed |= issuer->issueSome();
    if (mayPoll) progressed |= issuer->poll();
  }
  publishDemand();
  return progressed;
}

// Serves the streams that want help, if there are several. No other stream outranks them, so they go first.
bool Lane::issueHelped() {
  if (mostHelpers_ == 0) return false;
  helped_.clear();
  for (const auto& issuer : issuers_) {
    if (issuer->wantsHelp()) helped_.push_back(issuer.get());
  }
  if (helped_.size() > 1) return issueWithHelpers(helped_, context_->primaryOrSelf().handle(), mostHelpers_);
  helped_.clear();
  return false;
}

bool Lane::isPollDue() {
  if (std::ranges::none_of(issuers_, &StreamIssuer::isHandedOver)) return true;
  const auto now = Clock::now();
  if (now - lastPoll_ < kPollIntervalDuringBody) return false;
  lastPoll_ = now;
  return true;
}

// The lane has one demand for all its streams, so that there is no gap as work passes from one to the next.
void Lane::publishDemand() {
  int rank = kLowestRank;
  for (const auto& issuer : issuers_) rank = std::max(rank, issuer->demand());
  resources_.demand.set(rank);
}

void Lane::takeInbox() {
  const std::lock_guard lock(inboxMutex_);
  for (auto& issuer : newIssuers_) {
    resources_.demand.expect(issuer->rank());
    const auto slot =
        std::ranges::upper_bound(issuers_, issuer->urgency(), std::greater{}, &StreamIssuer::urgency);
    issuers_.insert(slot, std::move(issuer));
  }
  for (auto& [issuer, batch] : newBatches_) issuer->append(std::move(batch));
  newIssuers_.clear();
  newBatches_.clear();
  publishDemand();
}

}  // namespace execplace
