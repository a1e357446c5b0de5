#include "lanes/copy_pacer.h"

#include <algorithm>
#include <utility>

#include "driver/peers.h"
#include "driver/pinned_ranges.h"
#include "lanes/per_device.h"

namespace execplace {
namespace {

constexpr int kUrgencyLevels = 8;

size_t indexOf(CopyDirection direction) { return static_cast<size_t>(direction); }

}  // namespace

// The counters that all the tenants of one device share.
struct CopyTenant::DeviceTraffic {
  std::atomic<int> tenants{0};
  // The number of streams with an unfinished copy, by direction and urgency.
  std::array<std::array<std::atomic<int>, kUrgencyLevels>, 2> copying{};
};

CopyTenant::CopyTenant(int device, int urgency)
    : traffic_(perDevice<DeviceTraffic>(device)), level_(std::min(urgency, kUrgencyLevels - 1)) {
  ++traffic_.tenants;
}

CopyTenant::~CopyTenant() { --traffic_.tenants; }

bool CopyTenant::isAlone() const { return traffic_.tenants == 1; }

bool CopyTenant::isContended(CopyDirection direction) const {
  int streams = 0;
  for (size_t level = level_; level < kUrgencyLevels; ++level)
    streams += traffic_.copying[indexOf(direction)][level];
  return streams > copying_[indexOf(direction)];
}

void CopyTenant::countCopying(CopyDirection direction, int change) {
  copying_[indexOf(direction)] += change;
  traffic_.copying[indexOf(direction)][level_] += change;
}

bool CopyPacer::issue(uint64_t position, const Copy& copy) {
  if (std::exchange(position_, position) != position) sent_ = 0;
  if (copy.direction != CopyDirection::kOther &&
      std::exchange(latest_[indexOf(copy.direction)], position) == 0)
    tenant_->countCopying(copy.direction, 1);

  if (copy.direction == CopyDirection::kOther) enablePeerAccess(copy.to, copy.from);
  const bool isPaced = copy.direction != CopyDirection::kOther && !tenant_->isAlone();
  while (sent_ < copy.bytes) {
    if (isPaced && chunks_.size() >= (tenant_->isContended(copy.direction) ? 1 : 2)) return false;
    const size_t bytes = isPaced ? std::min(copy.bytes - sent_, kChunkBytes) : copy.bytes - sent_;
    copyAcrossEdges(copy.to + sent_, copy.from + sent_, bytes, stream_);
    sent_ += bytes;
    if (isPaced) bytesInChunk_ += bytes;
    if (bytesInChunk_ >= kChunkBytes) endChunk();
  }
  return true;
}

void CopyPacer::endChunk() {
  bytesInChunk_ = 0;
  // The event is stored before it is recorded, so that it returns to the pool even if recording fails.
  chunks_.push_back(events_.take());
  driver().cuEventRecord(*chunks_.back(), stream_);
}

// A failed query counts as the end of the chunk. The error is left for the StreamIssuer to report, when it
// polls its own events.
bool CopyPacer::poll(uint64_t completed) {
  retire(completed);
  const size_t before = chunks_.size();
  for (; isWatching() && driver().cuEventQuery.attempt(*chunks_.front()) != cu::kNotReady;
       chunks_.pop_front()) {
    events_.give(std::move(chunks_.front()));
  }
  return chunks_.size() < before;
}

void CopyPacer::retire(uint64_t completed) {
  for (const CopyDirection direction : {CopyDirection::kUpload, CopyDirection::kDownload}) {
    uint64_t& latest = latest_[indexOf(direction)];
    if (latest == 0 || latest > completed) continue;
    latest = 0;
    tenant_->countCopying(direction, -1);
  }
  if (position_ <= completed) bytesInChunk_ = 0;
}

void CopyPacer::finish() {
  retire(position_);
  for (; isWatching(); chunks_.pop_front()) events_.give(std::move(chunks_.front()));
}

}  // namespace execplace
