// Objects behind the handles that callers hold.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "simulator/results.h"
#include "simulator/violations.h"

namespace execplace::simulator {

// Handles look like addresses but point at nothing. Each table counts up through a range of its own, so a
// destroyed handle can be told from an invented one, or from one of another kind, without keeping anything.
template <class Handle, class Object>
class HandleTable {
 public:
  explicit HandleTable(const char* noun, Result unknown = kInvalidHandle, Result destroyed = kInvalidHandle)
      : noun_(noun), first_(reserveRange()), next_(first_), unknown_(unknown), destroyed_(destroyed) {}

  Handle reserve() { return reinterpret_cast<Handle>(std::exchange(next_, next_ + kStride)); }
  void put(Handle handle, std::shared_ptr<Object> object) { live_[handle] = std::move(object); }

  Handle add(std::shared_ptr<Object> object) {
    const Handle handle = reserve();
    put(handle, std::move(object));
    return handle;
  }

  void erase(Handle handle) { live_.erase(handle); }

  template <class Predicate>
  void eraseIf(Predicate chosen) {
    std::erase_if(live_, [&](const auto& entry) { return chosen(*entry.second); });
  }

  template <class Predicate>
  size_t countIf(Predicate chosen) const {
    size_t count = 0;
    for (const auto& [handle, object] : live_) count += chosen(*object) ? 1 : 0;
    return count;
  }

  template <class Visit>
  void forEach(Visit visit) const {
    for (const auto& [handle, object] : live_) visit(*object);
  }

  size_t size() const { return live_.size(); }
  bool contains(Handle handle) const { return live_.contains(handle); }

  bool wasIssued(Handle handle) const {
    const auto value = reinterpret_cast<uintptr_t>(handle);
    return value >= first_ && value < next_ && value % kStride == 0;
  }

  // For the calls by which a program may ask whether a handle is still good.
  std::shared_ptr<Object> probe(Handle handle) const {
    const auto entry = live_.find(handle);
    if (entry == live_.end()) throw DriverError{wasIssued(handle) ? destroyed_ : unknown_};
    return entry->second;
  }

  std::shared_ptr<Object> at(Handle handle) const {
    if (const auto entry = live_.find(handle); entry != live_.end()) return entry->second;
    require(handle != Handle{}, unknown_);
    const std::string use = std::string("uses ") + noun_ + ' ' + hex(handle);
    if (wasIssued(handle)) throw Misuse{destroyed_, "destroyed handle", use + ", which was destroyed"};
    throw Misuse{unknown_, "unknown handle", use + ", which never existed"};
  }

 private:
  static constexpr uintptr_t kStride = 16;

  // Address space with no memory behind it: callers may check that a handle is mapped, as the driver's are.
  static uintptr_t reserveRange() {
    return reinterpret_cast<uintptr_t>(
        mmap(nullptr, size_t{1} << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  }

  const char* noun_;
  uintptr_t first_;
  uintptr_t next_;
  Result unknown_;
  Result destroyed_;
  std::map<Handle, std::shared_ptr<Object>> live_;
};

}  // namespace execplace::simulator
