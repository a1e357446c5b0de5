#include "driver/queues.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>
#include <string>

namespace execplace {
namespace {

constexpr const char* kVariable = "CUDA_DEVICE_MAX_CONNECTIONS";
constexpr int kUsualQueues = 8;
constexpr int kMostQueues = 32;

}  // namespace

int settleQueueCount(const cu::Driver& table) {
  if (const char* chosen = std::getenv(kVariable)) {
    const long count = std::strtol(chosen, nullptr, 10);
    return count > 0 ? static_cast<int>(std::min<long>(count, kMostQueues)) : kUsualQueues;
  }
  int devices = 0;
  if (table.cuDeviceGetCount.attempt(&devices) != cu::kNotInitialized) return kUsualQueues;
  return setenv(kVariable, std::to_string(kMostQueues).c_str(), 0) == 0 ? kMostQueues : kUsualQueues;
}

QueueClaim::QueueClaim(const Context& context, Set set) {
  static auto* const mutex = new std::mutex;
  static auto* const sets = new std::map<std::pair<uint64_t, Set>, std::weak_ptr<void>>;
  const std::lock_guard lock(*mutex);
  std::erase_if(*sets, [](const auto& entry) { return entry.second.expired(); });
  auto& entry = (*sets)[{context.home().id(), set}];
  set_ = entry.lock();
  if (!set_) entry = set_ = std::make_shared<Set>(set);
}

int QueueClaim::share() const {
  const int claims = static_cast<int>(set_.use_count());
  return claims == 1 ? std::numeric_limits<int>::max() : std::max(driver().queues / claims, 1);
}

}  // namespace execplace
