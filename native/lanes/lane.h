// A thread that makes the driver calls for one place's streams.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "lanes/feeder.h"

namespace execplace {

class Lane {
 public:
  Lane(std::shared_ptr<Context> context, Reporter& reporter);
  // Waits for the work that was issued. Commands not yet issued are dropped.
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // The feeder is the lane's own; the caller only hands it back to enqueue().
  Feeder* addStream(std::shared_ptr<Stream> stream, std::shared_ptr<Timeline> timeline);
  void enqueue(Feeder* feeder, Batch batch);

  void ring() { shared_.doorbell->ring(); }
  void stop();

 private:
  void run();
  bool step();
  bool isPollDue();
  bool hasBriefWork() const;
  void takeInbox();

  std::shared_ptr<Context> context_;
  Feeder::Shared shared_;
  std::vector<std::unique_ptr<Feeder>> feeders_;       // the most urgent first
  std::map<int, std::shared_ptr<CopyParty>> parties_;  // by urgency, and the JavaScript thread's
  bool isActive_ = false;
  std::optional<CaptureExemption> exemption_;  // made and ended on the lane's thread
  std::chrono::steady_clock::time_point lastPoll_;

  std::mutex inboxMutex_;
  std::vector<std::unique_ptr<Feeder>> newFeeders_;
  std::vector<std::pair<Feeder*, Batch>> newBatches_;

  std::atomic<bool> isStopping_{false};
  std::thread thread_;
};

}  // namespace execplace
