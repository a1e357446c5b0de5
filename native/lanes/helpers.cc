#include "lanes/helpers.h"

#include <pthread.h>

#include <list>
#include <mutex>
#include <system_error>
#include <thread>

#include "driver/capture_exemption.h"

namespace execplace {
namespace {

// A lane that is behind comes back with its next pass within this time, so a helper spins for it.
constexpr auto kHelperSpin = std::chrono::microseconds(200);

// The issuers of one pass. A helper may find it after the lane has gone on, and then takes nothing from it.
struct SharedPass {
  std::span<StreamIssuer* const> issuers;
  cu::Context context;
  std::atomic<size_t> taken{0};
  std::atomic<size_t> finished{0};
  std::atomic<bool> hasProgressed{false};

  template <class Issue>
  void takeAll(Issue issue) {
    for (size_t index = taken++; index < issuers.size(); index = taken++) {
      if (issue(*issuers[index])) hasProgressed = true;
      ++finished;
    }
  }
};

class Helper {
 public:
  Helper() { std::thread(&Helper::run, this).detach(); }

  void offer(std::shared_ptr<SharedPass> pass) {
    {
      const std::lock_guard lock(mutex_);
      offered_ = std::move(pass);
    }
    doorbell_.ring();
  }

 private:
  [[noreturn]] void run() {
    pthread_setname_np(pthread_self(), "execplace help");
    for (auto lastPass = std::chrono::steady_clock::now();;) {
      if (doorbell_.consume()) {
        const auto pass = offered();
        pass->takeAll([&](StreamIssuer& issuer) { return issueIn(pass->context, issuer); });
        lastPass = std::chrono::steady_clock::now();
      } else if (std::chrono::steady_clock::now() - lastPass < kHelperSpin) {
        std::this_thread::yield();
      } else {
        doorbell_.sleep();
      }
    }
  }

  std::shared_ptr<SharedPass> offered() {
    const std::lock_guard lock(mutex_);
    return offered_;
  }

  // If setting the context fails, so do the calls that follow, and they report the error.
  static bool issueIn(cu::Context context, StreamIssuer& issuer) {
    driver().cuCtxSetCurrent.attemptTwice(context);
    const CaptureExemption exemption;
    const bool hasProgressed = issuer.issueLaunches();
    driver().cuCtxSetCurrent.attemptTwice(nullptr);
    return hasProgressed;
  }

  std::mutex mutex_;
  std::shared_ptr<SharedPass> offered_;
  Doorbell doorbell_;
};

void offerToHelpers(const std::shared_ptr<SharedPass>& pass, size_t count) {
  // These are never destroyed, since their threads last as long as the process.
  static auto* const mutex = new std::mutex;
  static auto* const helpers = new std::list<Helper>;
  const std::lock_guard lock(*mutex);
  try {
    while (helpers->size() < count) helpers->emplace_back();
  } catch (const std::system_error&) {
    count = helpers->size();  // the system allows no more threads
  }
  std::for_each_n(helpers->begin(), count, [&](Helper& helper) { helper.offer(pass); });
}

}  // namespace

bool issueWithHelpers(std::span<StreamIssuer* const> issuers, cu::Context context, size_t mostHelpers) {
  const auto pass = std::make_shared<SharedPass>();
  pass->issuers = issuers;
  pass->context = context;
  offerToHelpers(pass, std::min(mostHelpers, issuers.size() - 1));
  pass->takeAll([](StreamIssuer& issuer) { return issuer.issueLaunches(); });
  while (pass->finished < issuers.size()) std::this_thread::yield();
  return pass->hasProgressed;
}

}  // namespace execplace
