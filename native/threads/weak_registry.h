#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace execplace {

// One object for each key, which all threads share for as long as any of them holds it.
template <class Key, class Object>
class WeakRegistry {
 public:
  // Returns the key's object. If nobody holds one, it is constructed from the arguments.
  template <class... Arguments>
  std::shared_ptr<Object> obtain(const Key& key, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::erase_if(objects_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Object>& entry = objects_[key];
    auto object = entry.lock();
    if (!object) entry = object = std::make_shared<Object>(arguments...);
    return object;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<Object>> objects_;
};

}  // namespace execplace
