// What the driver's handles stand for.
#pragma once

#include <bitset>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "host/host_kernel.h"
#include "simulator/engine/engine.h"
#include "simulator/engine/stamp_work.h"

namespace execplace::simulator {

using SmSet = std::bitset<kSmCount>;

struct Capture;
struct Stream;

// A primary context and its green contexts are one family, and a context from cuCtxCreate is a family by
// itself. Events, functions and memory belong to the family, which goes by the handle of its first context.
struct Context {
  bool isGreen() const { return green != nullptr; }
  bool isDestroyed() const { return legacyStream == nullptr; }
  // A primary context's work includes that of its green contexts.
  bool includes(const Context& other) const { return other.handle == handle || other.family == handle; }
  Region::Owner asOwner() const { return {device, family}; }

  cu::Context handle = nullptr;
  cu::Context family = nullptr;
  cu::GreenContext green = nullptr;
  unsigned long long id = 0;
  Device* device = nullptr;
  std::shared_ptr<const std::vector<unsigned>> smIds;
  std::set<unsigned long long> peers;  // the ids of the contexts to which it has peer access

  // The streams point back here, so Machine::destroy drops them.
  std::shared_ptr<Stream> legacyStream;
  std::map<std::thread::id, std::shared_ptr<Stream>> perThreadStreams;
  VectorClock blockingWork;   // what the legacy stream waits for
  VectorClock graphLaunches;  // the graph launches with a node in this context, on any stream
};

struct Stream {
  Stream(std::shared_ptr<Context> context, Timeline& timeline, cu::Stream handle, bool isBlocking,
         int priority)
      : context(std::move(context)),
        timeline(timeline),
        handle(handle),
        isBlocking(isBlocking),
        priority(priority) {}
  ~Stream() { timeline.close(); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  const std::shared_ptr<Context> context;
  Timeline& timeline;
  const cu::Stream handle;
  const bool isBlocking;  // synchronizes implicitly with the legacy stream
  const int priority;
  bool isFromGreenCall = false;      // cuGreenCtxStreamCreate made it
  std::shared_ptr<Capture> capture;  // while it is being captured
};

struct Event {
  Device* device;
  cu::Context family;
  bool isTimed;
  VectorClock recorded;
  std::shared_ptr<const StampWork> stamp;  // of a timed event's latest record
};

struct Descriptor {
  int device;
  SmSet sms;
};

// It has one copy of its variables, where the driver has one for each family of contexts.
struct Library {
  explicit Library(std::string_view sharedObject) : code(sharedObject) {}

  host::Module code;
  const char* label = nullptr;                // names it in reports, which may come after it is gone
  std::map<std::string, cu::Kernel> kernels;  // by symbol
  std::map<std::string, std::shared_ptr<Region>> variables;  // those whose address has been asked for
  VectorClock launches;
  bool isUnloaded = false;
};

struct Kernel {
  std::shared_ptr<Library> library;
  const char* label;
  std::shared_ptr<const host::Kernel> code;
  std::map<unsigned long long, cu::Function> functions;  // by the id of the family's first context
};

struct Function {
  std::shared_ptr<Kernel> kernel;
  Device* device;
  cu::Context family;
  unsigned maxDynamicSharedBytes = kDefaultSharedBytes;
};

}  // namespace execplace::simulator
