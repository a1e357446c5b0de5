// NVTX has no library to link. A program offers tables of empty function slots, and the profiler (the "tool")
// fills them in. The tests' tool is compiled against the real nvtx3 headers, where those are installed.
#include "nvtx/nvtx.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

namespace execplace::nvtx {
namespace {

using Slot = void (*)();

// The number of slots in each NvtxCallbackModule. Modules and their slots are both numbered from 1. We call
// only the core module, but a tool may require them all.
constexpr std::array<unsigned, 7> kModuleSizes{0, 16, 9, 15, 7, 16, 7};
constexpr size_t kLargestModule = 16;
constexpr size_t kCoreModule = 1;

// NvtxCallbackIdCore
constexpr size_t kRangeStart = 5;
constexpr size_t kRangeEnd = 7;
constexpr size_t kRangePush = 9;
constexpr size_t kRangePop = 11;

// NvtxExportTableID
constexpr uint32_t kCallbacksTable = 1;
constexpr uint32_t kVersionTable = 3;

struct Module {
  std::array<Slot, kLargestModule> slots{};
  std::array<Slot*, kLargestModule + 1> table{};  // null at both ends
};

// This is global because the tool's callbacks take no context, and the tool keeps these addresses.
constinit std::array<Module, kModuleSizes.size()> modules;

int getModuleTable(unsigned id, Slot*** table, unsigned* size) {
  if (id == 0 || id >= modules.size()) return 0;
  if (table) *table = modules[id].table.data();
  if (size) *size = kModuleSizes[id];
  return 1;
}

// NvtxExportTableCallbacks
struct Callbacks {
  size_t bytes = sizeof(Callbacks);
  decltype(&getModuleTable) getTable = getModuleTable;
};

// NvtxExportTableVersionInfo
struct Version {
  size_t bytes = sizeof(Version);
  uint32_t version = 3;
  uint32_t reserved = 0;
  void (*setToolVersion)(uint32_t) = [](uint32_t) {};
};

const void* getExportTable(uint32_t id) {
  static const Callbacks callbacks;
  static const Version version;
  if (id == kCallbacksTable) return &callbacks;
  return id == kVersionTable ? &version : nullptr;
}

bool attach() {
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  void* tool = path && *path ? dlopen(path, RTLD_LAZY) : nullptr;
  if (!tool) return false;
  for (size_t id = 0; id < modules.size(); ++id) {
    for (size_t slot = 1; slot < kModuleSizes[id]; ++slot) modules[id].table[slot] = &modules[id].slots[slot];
  }
  using Initialize = int (*)(decltype(&getExportTable));
  const auto initialize = reinterpret_cast<Initialize>(dlsym(tool, "InitializeInjectionNvtx2"));
  return initialize && initialize(getExportTable) != 0;
}

// A tool fills only the slots that it needs, so a call of an empty slot does nothing.
template <class Returned, class... Parameters>
Returned callTool(size_t id, Parameters... arguments) {
  const Slot slot = isAttached() ? modules[kCoreModule].slots[id] : nullptr;
  return slot ? reinterpret_cast<Returned (*)(Parameters...)>(slot)(arguments...) : Returned();
}

}  // namespace

bool isAttached() {
  static const bool hasTool = attach();
  return hasTool;
}

void push(const std::string& name) { callTool<int>(kRangePush, name.c_str()); }
void pop() { callTool<int>(kRangePop); }
uint64_t start(const std::string& name) { return callTool<uint64_t>(kRangeStart, name.c_str()); }
void end(uint64_t range) { callTool<void>(kRangeEnd, range); }

}  // namespace execplace::nvtx
