#include "simulator/engine/kernel_work.h"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "simulator/violations.h"

namespace execplace::simulator {
namespace {

// A kernel that only rereads pinned memory is polling a flag. It sleeps now and then, so that dozens of such
// kernels leave the CPUs to the program that will set the flags.
constexpr uint64_t kRereadsBeforeSleeping = uint64_t{1} << 16;
constexpr uint64_t kRereadsBetweenSleeps = 1024;
constexpr std::chrono::milliseconds kSleep{4};

size_t slotsFor(size_t bytes) { return (bytes + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t); }

// What may be pointers among these bytes.
std::vector<uintptr_t> wordsIn(const void* first, size_t bytes) {
  std::vector<uintptr_t> words(bytes / sizeof(uintptr_t));
  if (!words.empty()) std::memcpy(words.data(), first, words.size() * sizeof(uintptr_t));
  return words;
}

class Tracer final : public host::MemoryObserver {
 public:
  Tracer(const Execution& execution, const Device& device, const AddressSpace& memory,
         Confinement* confinement)
      : execution_(execution), device_(device), memory_(memory), confinement_(confinement) {}

  bool access(uintptr_t address, size_t bytes, bool isWrite) override {
    if (bytes == 0) return true;
    Region* region = regionOf(address, bytes, isWrite);
    if (region == nullptr) return false;
    if (confinement_ && !confinement_->allows(*region, address, bytes, isWrite)) {
      hasStrayed_ = true;
      return false;
    }
    if (footprint_.add(address, bytes, isWrite)) {
      region->prepare(address, bytes);
      rereads_ = 0;
    } else if (isWrite) {
      rereads_ = 0;
    } else if (region->isPinned()) {
      ++rereads_;
      if (rereads_ >= kRereadsBeforeSleeping && rereads_ % kRereadsBetweenSleeps == 0)
        std::this_thread::sleep_for(kSleep);
    }
    if (region->isFreed()) return false;
    if (confinement_ && !isWrite) {
      for (const uintptr_t word : wordsIn(reinterpret_cast<const void*>(address), bytes))
        confinement_->notice(word);
    }
    return device_.halt.load(std::memory_order_relaxed) == kSuccess;
  }

  bool hasStrayed() const { return hasStrayed_; }

  void setCondition(uint64_t handle, unsigned value) override { conditions_[handle] = value; }

  Effects finish(Result failure) && {
    return {footprint_.stripes(), std::move(regions_), failure, std::move(conditions_)};
  }

 private:
  Region* regionOf(uintptr_t address, size_t bytes, bool isWrite) {
    for (const auto& region : regions_) {
      if (region->holds(address, bytes)) return region.get();
    }
    return reach(address, bytes, isWrite);
  }

  [[gnu::cold]] Region* reach(uintptr_t address, size_t bytes, bool isWrite) {
    std::shared_ptr<Region> region = memory_.find(address);
    std::string problem;
    if (!region) {
      problem = "is not device, managed or pinned memory";
    } else if (!region->holds(address, bytes)) {
      problem = "overruns the " + std::to_string(region->bytes) + " bytes at " + hex(region->begin);
    } else if (region->kind == MemoryKind::kDevice && region->owner.device != &device_) {
      problem = "belongs to device " + std::to_string(region->owner.device->ordinal);
    } else {
      return regions_.emplace_back(std::move(region)).get();
    }
    printNotice("illegal address: " + execution_.describe() + (isWrite ? " writes " : " reads ") +
                hex(address) + ", which " + problem);
    return nullptr;
  }

  const Execution& execution_;
  const Device& device_;
  const AddressSpace& memory_;
  Confinement* confinement_;  // may be null
  bool hasStrayed_ = false;
  std::vector<std::shared_ptr<Region>> regions_;
  Footprint footprint_;
  std::map<cu::Condition, unsigned> conditions_;
  uint64_t rereads_ = 0;
};

}  // namespace

KernelWork::KernelWork(const char* name, std::shared_ptr<const host::Kernel> code, const host::Launch& launch,
                       std::shared_ptr<const std::vector<unsigned>> smIds, const AddressSpace& memory)
    : name_(name), code_(std::move(code)), launch_(launch), smIds_(std::move(smIds)), memory_(memory) {
  const std::span<const size_t> sizes = code_->parameterSizes();
  require(sizes.empty() || launch.arguments != nullptr);
  size_t slots = 0;
  for (const size_t size : sizes) slots += slotsFor(size);
  values_.resize(slots);
  arguments_.reserve(sizes.size());

  std::max_align_t* slot = values_.data();
  for (size_t i = 0; i < sizes.size(); slot += slotsFor(sizes[i++])) {
    require(launch.arguments[i] != nullptr);
    arguments_.push_back(std::memcpy(slot, launch.arguments[i], sizes[i]));
  }
  launch_.arguments = arguments_.data();
  launch_.smIds = *smIds_;
}

void KernelWork::setAttribute(const cu::LaunchAttribute& attribute) {
  const auto& [x, y, z] = launch_.grid;
  const auto& words = attribute.value.words;
  // It only permits an early start, which the simulator never makes.
  if (attribute.id == cu::kAttributeProgrammatic) return;
  if (attribute.id == cu::kAttributeCluster) {
    require(words[0] > 0 && words[1] > 0 && words[2] > 0);
    require(words[0] * words[1] * words[2] <= kMaxClusterBlocks, cu::kInvalidClusterSize);
    require(x % words[0] == 0 && y % words[1] == 0 && z % words[2] == 0, cu::kInvalidClusterSize);
    return;
  }
  require(attribute.id == cu::kAttributeCooperative && words[0] == 1, kNotSupported);
  const unsigned threads = launch_.block[0] * launch_.block[1] * launch_.block[2];
  require(uint64_t{x} * y * z <= smIds_->size() * residentBlocks(threads, launch_.sharedBytes),
          cu::kCooperativeTooLarge);
  launch_.isCooperative = true;
}

void KernelWork::offer(const std::shared_ptr<Confinement>& confinement, cu::Stream stream) {
  const std::vector<uintptr_t> words = wordsIn(values_.data(), std::span(values_).size_bytes());
  if (!confinement->appliesTo(stream, words)) return;
  confinement_ = confinement;
  for (const uintptr_t word : words) confinement->notice(word);
}

Effects KernelWork::run(const Execution& self, const Device& device) const {
  Tracer tracer(self, device, memory_, confinement_.get());
  host::Launch launch = launch_;
  launch.observer = &tracer;
  const host::Outcome outcome = code_->run(launch);
  if (outcome == host::Outcome::kTrapped) {
    printNotice("trap: " + self.describe() + " trapped");
    return std::move(tracer).finish(kLaunchFailed);
  }
  const bool leavesDeviceWell = outcome == host::Outcome::kDone || tracer.hasStrayed();
  return std::move(tracer).finish(leavesDeviceWell ? kSuccess : kIllegalAddress);
}

}  // namespace execplace::simulator
