// Splits one stream's host-device copies into chunks, so that they do not monopolize a copy engine.
//
// A copy engine stays with a stream for as long as that stream has copies queued, whatever the priorities. So
// while the device has other tenants, a stream has at most two chunks in flight, which keeps the engine busy.
// While another tenant has a copy to make it has only one, which leaves the engine a gap in which to switch.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>

#include "lanes/event_pool.h"

namespace execplace {

// Uploads and downloads have separate copy engines. Other copies are not paced.
enum class CopyDirection : uint8_t { kUpload, kDownload, kOther };

// A tenant as copy pacing counts it: the streams of one lane that have the same urgency. The counts are per
// device, and cover every scheduler and Worker in the process.
class CopyTenant {
 public:
  CopyTenant(int device, int urgency);
  ~CopyTenant();
  CopyTenant(const CopyTenant&) = delete;
  CopyTenant& operator=(const CopyTenant&) = delete;

  bool isAlone() const;
  // Whether another tenant of the same or a higher urgency has an unfinished copy in this direction.
  bool isContended(CopyDirection direction) const;
  void countCopying(CopyDirection direction, int change);

 private:
  struct DeviceTraffic;

  DeviceTraffic& traffic_;
  size_t level_;
  std::array<int, 2> copying_{};  // the number of this tenant's streams with an unfinished copy, by direction
};

class CopyPacer {
 public:
  // A chunk takes about 80 µs on PCIe 5. With two in flight a stream keeps 98% of the rate of one large copy,
  // and with two of half this size 94%.
  static constexpr size_t kChunkBytes = size_t{4} << 20;

  CopyPacer(cu::Stream stream, std::shared_ptr<CopyTenant> tenant, EventPool& events)
      : stream_(stream), tenant_(std::move(tenant)), events_(events) {}

  struct Copy {
    cu::Address to;
    cu::Address from;
    size_t bytes;
    CopyDirection direction;
  };

  // Issues as much of the copy at `position` as pacing allows. Call it again until it returns true. A
  // later call for the same position may give more bytes, and goes on from where the copy has got to.
  bool issue(uint64_t position, const Copy& copy);

  // The position of the latest copy that was started.
  uint64_t position() const { return position_; }
  bool isWatching() const { return !chunks_.empty(); }

  // Polls the chunks in flight, and returns whether any has finished. `completed` is the stream's progress.
  bool poll(uint64_t completed);
  void finish();

 private:
  void retire(uint64_t completed);
  void endChunk();

  cu::Stream stream_;
  std::shared_ptr<CopyTenant> tenant_;
  EventPool& events_;
  uint64_t position_ = 0;
  size_t sent_ = 0;                   // bytes issued of the copy at position_
  size_t bytesInChunk_ = 0;           // issued since the last chunk ended; small copies add up to one chunk
  std::deque<Event> chunks_;          // the event after each chunk in flight
  std::array<uint64_t, 2> latest_{};  // by direction, the position of the last unfinished copy, or 0
};

}  // namespace execplace
