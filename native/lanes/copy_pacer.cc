#include "lanes/copy_pacer.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

namespace execplace {
namespace {

// About 80 µs on PCIe 5. Two of these keep 98% of the rate of one large copy, and two of half the size 94%.
constexpr size_t kPieceBytes = size_t{4} << 20;

constexpr int kLevels = 8;

size_t indexOf(Route route) { return static_cast<size_t>(route); }

}  // namespace

struct CopyParty::Traffic {
  std::atomic<int> parties{0};
  // The streams with an unfinished copy, by route and urgency.
  std::array<std::array<std::atomic<int>, kLevels>, 2> copying{};
};

CopyParty::Traffic& CopyParty::trafficOf(int device) {
  static auto* const mutex = new std::mutex;
  static auto* const byDevice = new std::map<int, Traffic>;
  const std::lock_guard lock(*mutex);
  return (*byDevice)[device];
}

CopyParty::CopyParty(int device, int urgency)
    : traffic_(trafficOf(device)), level_(std::min(urgency, kLevels - 1)) {
  ++traffic_.parties;
}

CopyParty::~CopyParty() { --traffic_.parties; }

bool CopyParty::isAlone() const { return traffic_.parties == 1; }

bool CopyParty::hasRival(Route route) const {
  int streams = 0;
  for (size_t level = level_; level < kLevels; ++level) streams += traffic_.copying[indexOf(route)][level];
  return streams > copying_[indexOf(route)];
}

void CopyParty::countCopying(Route route, int change) {
  copying_[indexOf(route)] += change;
  traffic_.copying[indexOf(route)][level_] += change;
}

bool CopyPacer::issue(uint64_t position, const Copy& copy) {
  if (std::exchange(position_, position) != position) sent_ = 0;
  if (copy.route != Route::kOther && std::exchange(latest_[indexOf(copy.route)], position) == 0)
    party_->countCopying(copy.route, 1);

  const bool isPaced = copy.route != Route::kOther && !party_->isAlone();
  while (sent_ < copy.bytes) {
    if (isPaced && pieces_.size() >= (party_->hasRival(copy.route) ? 1 : 2)) return false;
    const size_t bytes = isPaced ? std::min(copy.bytes - sent_, kPieceBytes) : copy.bytes - sent_;
    driver().cuMemcpyAsync(copy.to + sent_, copy.from + sent_, bytes, stream_);
    sent_ += bytes;
    if (isPaced) inPiece_ += bytes;
    if (inPiece_ >= kPieceBytes) endPiece();
  }
  return true;
}

void CopyPacer::endPiece() {
  inPiece_ = 0;
  // It is kept first, so that it goes back to the pool even if it cannot be recorded.
  pieces_.push_back(events_.take());
  driver().cuEventRecord(*pieces_.back(), stream_);
}

// A failed query ends the piece too. It is for the stream's own watches to report what went wrong.
bool CopyPacer::poll(uint64_t completed) {
  retire(completed);
  const size_t before = pieces_.size();
  for (; isWatching() && driver().cuEventQuery.attempt(*pieces_.front()) != cu::kNotReady;
       pieces_.pop_front()) {
    events_.give(std::move(pieces_.front()));
  }
  return pieces_.size() < before;
}

void CopyPacer::retire(uint64_t completed) {
  for (const Route route : {Route::kUpload, Route::kDownload}) {
    uint64_t& latest = latest_[indexOf(route)];
    if (latest == 0 || latest > completed) continue;
    latest = 0;
    party_->countCopying(route, -1);
  }
  if (position_ <= completed) inPiece_ = 0;
}

void CopyPacer::finish() {
  retire(position_);
  for (; isWatching(); pieces_.pop_front()) events_.give(std::move(pieces_.front()));
}

}  // namespace execplace
