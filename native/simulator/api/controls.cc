#include "simulator/controls.h"

#include "simulator/api/call_log.h"
#include "simulator/model/machine.h"

namespace execplace::simulator {
namespace {

long long countLive(const Machine& machine, std::string_view kind) {
  size_t allocations = 0;
  size_t pinnedRanges = 0;
  size_t deviceBytes = 0;
  for (const auto& region : machine.memory.live()) {
    ++(region->isPinned() ? pinnedRanges : allocations);
    if (region->kind == MemoryKind::kDevice) deviceBytes += region->bytes;
  }
  const std::pair<std::string_view, size_t> counts[] = {
      {"contexts", machine.contexts.size() - machine.greenContexts.size()},
      {"greenContexts", machine.greenContexts.size()},
      {"streams", machine.streams.size()},
      {"events", machine.events.size()},
      {"libraries", machine.libraries.size()},
      {"graphs", machine.graphs.size()},
      {"graphExecs", machine.graphExecs.size()},
      {"allocations", allocations},
      {"pinnedRanges", pinnedRanges},
      {"deviceBytes", deviceBytes},
  };
  for (const auto& [name, count] : counts) {
    if (name == kind) return static_cast<long long>(count);
  }
  printNotice("execplaceSimulatorLive does not count \"" + std::string(kind) + '"');
  return -1;
}

std::string_view orEmpty(const char* text) { return text != nullptr ? text : ""; }

void setSwitch(bool Machine::* which, int on) {
  Machine& machine = theMachine();
  const std::lock_guard lock(machine.mutex);
  machine.*which = on != 0;
}

}  // namespace
}  // namespace execplace::simulator

namespace simulator = execplace::simulator;

int execplaceSimulatorConfine(void* stream, const ExecplaceSimulatorRange* ranges, unsigned long count) {
  simulator::Machine& machine = simulator::theMachine();
  const std::lock_guard lock(machine.mutex);
  const int id = machine.confinements.empty() ? 0 : machine.confinements.rbegin()->first + 1;
  machine.confinements[id] = std::make_shared<simulator::Confinement>(
      static_cast<execplace::cu::Stream>(stream), std::span(ranges, count), machine.memory);
  return id;
}

ExecplaceSimulatorStray execplaceSimulatorEndConfinement(int id) {
  simulator::Machine& machine = simulator::theMachine();
  const std::lock_guard lock(machine.mutex);
  const auto ended = machine.confinements.extract(id);
  return ended ? ended.mapped()->stray() : ExecplaceSimulatorStray{};
}

void execplaceSimulatorFail(const char* function, int skip, int result) {
  simulator::planFailure(simulator::plainName(simulator::orEmpty(function)), skip, result);
}

void execplaceSimulatorIgnoreWaits(int on) { simulator::setSwitch(&simulator::Machine::ignoresWaits, on); }

void execplaceSimulatorIgnoreEdges(int on) { simulator::setSwitch(&simulator::Machine::ignoresEdges, on); }

void execplaceSimulatorShareManagedMemory(int on) {
  simulator::setSwitch(&simulator::Machine::sharesManagedMemory, on);
}

void execplaceSimulatorReachRegisteredMemory(int on) {
  simulator::setSwitch(&simulator::Machine::reachesRegisteredMemory, on);
}

void execplaceSimulatorAllowPeers(int on) { simulator::setSwitch(&simulator::Machine::allowsPeers, on); }

long long execplaceSimulatorStagedCopies() {
  simulator::Machine& machine = simulator::theMachine();
  const std::lock_guard lock(machine.mutex);
  return static_cast<long long>(machine.stagedCopies);
}

long long execplaceSimulatorCalls(const char* function) {
  return simulator::callsOf(simulator::plainName(simulator::orEmpty(function)));
}

long long execplaceSimulatorLive(const char* kind) {
  simulator::Machine& machine = simulator::theMachine();
  const std::lock_guard lock(machine.mutex);
  return simulator::countLive(machine, simulator::orEmpty(kind));
}

const char* execplaceSimulatorTakeViolations() {
  thread_local std::string taken;
  taken = simulator::takeViolations();
  return taken.c_str();
}
