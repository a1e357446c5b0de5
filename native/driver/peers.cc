#include "driver/peers.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "driver/context.h"
#include "driver/memory_type.h"

namespace execplace {
namespace {

bool hasSeveralDevices() {
  static const bool answer = [] {
    int count = 0;
    driver().cuDeviceGetCount(&count);
    return count > 1;
  }();
  return answer;
}

bool isFirstCopyBetween(int device, int peer) {
  static auto* const mutex = new std::mutex;
  static auto* const pairs = new std::set<std::pair<int, int>>;
  const std::lock_guard lock(*mutex);
  return pairs->emplace(std::minmax(device, peer)).second;
}

// Access is never disabled, since another library may have enabled it first, or may have come to rely on it.
void enableOneWay(const Context& context, const Context& peer) {
  int canAccess = 0;
  driver().cuDeviceCanAccessPeer.attempt(&canAccess, context.device(), peer.device());
  if (!canAccess) return;
  const Activation active(context);
  driver().cuCtxEnablePeerAccess.attempt(peer.handle(), 0);
}

}  // namespace

void enablePeerAccess(cu::Address to, cu::Address from) {
  try {
    if (!hasSeveralDevices()) return;
    const MemoryDescription target = describeMemory(to);
    const MemoryDescription source = describeMemory(from);
    if (target.type != "device" || source.type != "device" || target.device == source.device) return;
    if (!isFirstCopyBetween(target.device, source.device)) return;
    // This opens no device: allocating or adopting the memory has done that.
    const auto first = Context::primary(target.device);
    const auto second = Context::primary(source.device);
    enableOneWay(*first, *second);
    enableOneWay(*second, *first);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): if the device has faulted, the copy will say so
  }
}

}  // namespace execplace
