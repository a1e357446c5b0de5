// A thread that makes the driver calls for one place's streams.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "lanes/stream_issuer.h"

namespace execplace {

class Lane {
 public:
  Lane(std::shared_ptr<Context> context, LaneStatus& status);
  // Waits for the work that was issued. Commands not yet issued are dropped.
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // The feeder is the lane's own; the caller only hands it back to enqueue().
  StreamIssuer* addStream(std::shared_ptr<Stream> stream, std::shared_ptr<StreamTimeline> timeline);
  void enqueue(StreamIssuer* issuer, CommandBatch batch);

  void ring() { resources_.doorbell->ring(); }
  void stop();

 private:
  void run();
  bool step();
  bool isPollDue();
  bool hasCopyOrGraphInFlight() const;
  void takeInbox();

  std::shared_ptr<Context> context_;
  StreamIssuer::LaneResources resources_;
  std::vector<std::unique_ptr<StreamIssuer>> issuers_;      // the most urgent first
  std::map<int, std::shared_ptr<CopyTenant>> copyTenants_;  // by urgency, and the JavaScript thread's
  bool isActive_ = false;
  std::optional<CaptureExemption> exemption_;  // made and ended on the lane's thread
  std::chrono::steady_clock::time_point lastPoll_;

  std::mutex inboxMutex_;
  std::vector<std::unique_ptr<StreamIssuer>> newIssuers_;
  std::vector<std::pair<StreamIssuer*, CommandBatch>> newBatches_;

  std::atomic<bool> isStopping_{false};
  std::thread thread_;
};

}  // namespace execplace
