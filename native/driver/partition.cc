#include "driver/partition.h"

#include <optional>

namespace execplace {
namespace {

struct SmSplit {
  cu::Resource taken{};
  cu::Resource left{};
};

std::optional<SmSplit> splitOff(const cu::Resource& from, unsigned count) {
  if (count > from.smCount) return std::nullopt;
  SmSplit result;
  unsigned groups = 1;
  const auto& split = driver().cuDevSmResourceSplitByCount;
  const cu::Result outcome = split.attempt(&result.taken, &groups, &from, &result.left, 0, count);
  if (outcome == cu::kInvalidResources) return std::nullopt;
  if (outcome != cu::kSuccess) throw driverError(split.name, outcome);
  if (groups == 0) return std::nullopt;
  // If nothing is left, only the type of the remainder is valid.
  if (result.left.type != cu::kResourceTypeSm) result.left = {};
  return result;
}

// The SMs for each size, and those that are left.
struct SmGroups {
  std::vector<cu::Resource> taken;
  cu::Resource left{};
};

// Splits off all the sizes in one call, which CUDA 13.1 added. That call rounds nothing and takes only SMs
// that are co-scheduled, so it refuses some requests for nearly all SMs. The result is then empty.
std::optional<SmGroups> splitAtOnce(const cu::Resource& from, std::span<const unsigned> sizes) {
  const auto& split = driver().cuDevSmResourceSplit;
  if (!split.isPresent()) return std::nullopt;
  std::vector<cu::SmGroup> requests;
  for (const unsigned size : sizes) {
    if (size == Partition::kRest) continue;
    const auto rounded = splitOff(from, size);
    if (!rounded) return std::nullopt;
    requests.emplace_back().smCount = rounded->taken.smCount;
  }
  if (requests.empty()) return std::nullopt;

  SmGroups result{std::vector<cu::Resource>(requests.size())};
  const cu::Result outcome =
      split.attempt(result.taken.data(), requests.size(), &from, &result.left, 0, requests.data());
  if (outcome == cu::kInvalidResources || outcome == cu::kInvalidValue) return std::nullopt;
  if (outcome != cu::kSuccess) throw driverError(split.name, outcome);
  if (result.left.type != cu::kResourceTypeSm) result.left = {};
  return result;
}

}  // namespace

Partition::Partition(std::shared_ptr<Context> parent, bool mayOverlap)
    : parent_(std::move(parent)),
      claim_(parent_->isPrimary() ? "SMs of device " + std::to_string(parent_->device())
                                  : "SMs of context " + std::to_string(parent_->id())) {
  if (claim_.hasRival() && !mayOverlap) {
    throw Error("BUSY", "its SMs belong to an open partition of " + claim_.describeRival() +
                            ". Close that one first, install a single copy, or pass { overlap: true }");
  }
  if (parent_->openPartitions++ == 0 || mayOverlap) return;
  --parent_->openPartitions;
  throw Error("BUSY", "its SMs belong to an open partition. Close that one first, or pass { overlap: true }");
}

Partition::~Partition() { --parent_->openPartitions; }

std::vector<std::shared_ptr<Context>> Partition::createContexts(const std::shared_ptr<Partition>& partition,
                                                                std::span<const unsigned> sizes) {
  const Context& parent = *partition->parent_;
  const auto create = [&](const cu::Resource& sms) {
    return Context::createGreen(sms, parent.device(), partition);
  };

  std::vector<std::shared_ptr<Context>> contexts(sizes.size());
  std::vector<std::shared_ptr<Context>> intermediates;
  cu::Resource left = parent.sms();
  const auto groups = splitAtOnce(left, sizes);
  if (groups) left = groups->left;
  size_t made = 0;

  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == kRest) continue;
    if (groups) {
      contexts[i] = create(groups->taken[made++]);
      continue;
    }

    // A split by count gives only equal groups, and its remainder can be split again only once it is the SMs
    // of a green context. So an intermediate context is made of the remainder.
    if (made++ > 0 && left.smCount > 0) left = intermediates.emplace_back(create(left))->sms();
    const auto next = splitOff(left, sizes[i]);
    if (!next) {
      throw Error("INVALID_ARGUMENT", "after rounding, " + std::to_string(left.smCount) +
                                          " SMs are left for the request of " + std::to_string(sizes[i]));
    }
    contexts[i] = create(next->taken);
    left = next->left;
  }

  for (auto& context : contexts) {
    if (context) continue;
    if (left.smCount == 0) throw Error("INVALID_ARGUMENT", "after rounding, no SMs are left for 'rest'");
    context = create(left);
  }
  return contexts;
}

unsigned grantedSms(const Context& context, unsigned request) {
  const auto result = splitOff(context.sms(), request);
  return result ? result->taken.smCount : 0;
}

}  // namespace execplace
