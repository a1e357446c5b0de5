#include "threads/process_claim.h"

#include <dlfcn.h>
#include <link.h>

#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

// Adds `change` to the number of claims that `copy` has on `resource`. Returns another copy that has some, or
// null. A copy is the path of its addon, in memory that is never freed. Other releases call this function,
// so its name and its signature must never change.
extern "C" __attribute__((visibility("default"))) const char* execplace_count_claims(const char* resource,
                                                                                     const char* copy,
                                                                                     int change) {
  // Never destroyed: threads may still use it while the process exits.
  static auto* const table = new std::pair<std::mutex, std::map<std::string, std::map<const char*, int>>>;
  auto& [mutex, resources] = *table;
  const std::lock_guard lock(mutex);
  auto& counts = resources[resource];
  counts[copy] += change;
  if (counts[copy] == 0) counts.erase(copy);
  for (const auto& [other, count] : counts) {
    if (other != copy) return other;
  }
  if (counts.empty()) resources.erase(resource);
  return nullptr;
}

namespace execplace {
namespace {

using CountClaims = decltype(&execplace_count_claims);

// The table of the addon that was loaded first serves all the copies. No addon is ever unloaded, so every
// copy finds the same one.
CountClaims findFirstTable() {
  std::vector<std::string> addons;
  // The paths are opened afterwards, since dlopen within the callback could deadlock with another thread's.
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* list) {
        if (std::string_view(object->dlpi_name).ends_with("/execplace.node")) {
          static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
        }
        return 0;
      },
      &addons);
  for (const std::string& path : addons) {
    void* addon = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    void* found = addon ? dlsym(addon, "execplace_count_claims") : nullptr;
    if (found) return reinterpret_cast<CountClaims>(found);
  }
  return execplace_count_claims;
}

const char* countClaims(const std::string& resource, int change) {
  static const CountClaims count = findFirstTable();
  Dl_info addon{};
  dladdr(reinterpret_cast<void*>(&findFirstTable), &addon);
  return count(resource.c_str(), addon.dli_fname, change);
}

}  // namespace

ProcessClaim::ProcessClaim(std::string resource)
    : resource_(std::move(resource)), rival_(countClaims(resource_, 1)) {}

ProcessClaim::~ProcessClaim() { countClaims(resource_, -1); }

std::string ProcessClaim::describeRival() const {
  return std::string("another copy of execplace in this process (") + rival_ + ")";
}

}  // namespace execplace
