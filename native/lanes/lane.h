// A lane is a thread that makes the driver calls for one scheduler's streams at one place, and polls for
// their completion. It serves the streams in passes, and skips one that has to wait, so that it does not hold
// up the others. When several streams are behind with their launches, helpers issue some of them.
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
  Lane(std::shared_ptr<Context> context, LaneStatus& status, size_t mostHelpers);
  // Waits for the work that was issued. Commands not yet issued are dropped.
  ~Lane();
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // The lane owns the issuer. The caller uses the pointer only to name the stream to enqueue().
  StreamIssuer* addStream(std::shared_ptr<Stream> stream, Precedence precedence,
                          std::shared_ptr<StreamTimeline> timeline);
  void enqueue(StreamIssuer* issuer, CommandBatch batch);

  void ring() { resources_.doorbell->ring(); }
  void stop();

 private:
  void run();
  bool step();
  bool issueHelped();
  bool isPollDue();
  void publishDemand();
  void takeInbox();

  std::shared_ptr<Context> context_;
  LaneResources resources_;
  std::vector<std::unique_ptr<StreamIssuer>> issuers_;      // the most urgent first
  std::map<int, std::shared_ptr<CopyTenant>> copyTenants_;  // by urgency; used only on the JavaScript thread
  size_t mostHelpers_;
  std::vector<StreamIssuer*> helped_;  // the issuers that this pass has shared with helpers
  bool isActive_ = false;
  std::optional<CaptureExemption> exemption_;  // constructed and destroyed on the lane's thread
  std::chrono::steady_clock::time_point lastPoll_;

  // The inbox: what the JavaScript thread has added since the lane last looked.
  std::mutex inboxMutex_;
  std::vector<std::unique_ptr<StreamIssuer>> newIssuers_;
  std::vector<std::pair<StreamIssuer*, CommandBatch>> newBatches_;

  std::atomic<bool> isStopping_{false};
  std::thread thread_;
};

}  // namespace execplace
