// Keeps one stream's copies from taking a copy engine for themselves.
//
// An engine stays with a stream for as long as that has copies queued, whatever the priorities. So a stream
// gets only two pieces at a time, which keeps the engine busy, and only one while a rival has a copy to make,
// which leaves the engine a moment to change over.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>

#include "lanes/event_pool.h"

namespace execplace {

// Each way across the bus has engines of its own. The other copies are not paced.
enum class CopyDirection : uint8_t { kUpload, kDownload, kOther };

// One lane's streams of one urgency, as one of a device's users. All of the process's count.
class CopyTenant {
 public:
  CopyTenant(int device, int urgency);
  ~CopyTenant();
  CopyTenant(const CopyTenant&) = delete;
  CopyTenant& operator=(const CopyTenant&) = delete;

  bool isAlone() const;
  // Whether another party, no less urgent, has an unfinished copy.
  bool isContended(CopyDirection direction) const;
  void countCopying(CopyDirection direction, int change);

 private:
  struct DeviceTraffic;
  static DeviceTraffic& trafficOf(int device);

  DeviceTraffic& traffic_;
  size_t level_;
  std::array<int, 2> copying_{};
};

class CopyPacer {
 public:
  CopyPacer(cu::Stream stream, std::shared_ptr<CopyTenant> tenant, EventPool& events)
      : stream_(stream), tenant_(std::move(tenant)), events_(events) {}

  struct Copy {
    cu::Address to;
    cu::Address from;
    size_t bytes;
    CopyDirection direction;
  };

  // Issues what it may of the operation at `position`. Call it again until it returns true.
  bool issue(uint64_t position, const Copy& copy);

  // The position of the latest copy that it has begun.
  uint64_t position() const { return position_; }
  bool isWatching() const { return !chunks_.empty(); }

  // Returns whether a piece has ended.
  bool poll(uint64_t completed);
  void finish();

 private:
  void retire(uint64_t completed);
  void endChunk();

  cu::Stream stream_;
  std::shared_ptr<CopyTenant> tenant_;
  EventPool& events_;
  uint64_t position_ = 0;
  size_t sent_ = 0;                   // of that copy
  size_t bytesInChunk_ = 0;           // small copies add up to a piece
  std::deque<Event> chunks_;          // in flight
  std::array<uint64_t, 2> latest_{};  // by route, the position of the last unfinished copy, or 0
};

}  // namespace execplace
