// All that the simulated driver knows, under one lock, and the rules that several of its calls share.
#pragma once

#include <set>

#include "simulator/memory/confinement.h"
#include "simulator/model/captures.h"
#include "simulator/model/context_stacks.h"
#include "simulator/model/graph.h"
#include "simulator/model/handle_table.h"
#include "simulator/model/objects.h"
#include "simulator/settings.h"

namespace execplace::simulator {

class Machine {
 public:
  explicit Machine(const Settings& settings);

  Device& device(cu::Device ordinal);

  // The calling thread's context, whose device must not have faulted.
  std::shared_ptr<Context> current();

  cu::Context retainPrimary(Device& device);
  void releasePrimary(Device& device);
  cu::Context createContext(Device& device);
  cu::GreenContext createGreenContext(Device& device, const SmSet& sms);
  // Waits for the context's work, then frees all that it owns.
  void destroy(const std::shared_ptr<Context>& context);

  cu::Stream createStream(const std::shared_ptr<Context>& context, unsigned flags, int priority);
  // Also resolves the handles 0, 1 and 2, which name default streams of the current context.
  std::shared_ptr<Stream> stream(cu::Stream handle);
  // stream(), for a call that queues work, which needs a context of the stream's family to be current.
  std::shared_ptr<Stream> streamForWork(cu::Stream handle);

  // Makes the stream wait for `work`, and returns all that the stream's next operation would wait for.
  const VectorClock& order(Stream& stream, const VectorClock& work = {});
  // Queues the node's work, or adds the node to the stream's capture.
  void submit(Stream& stream, Node node);
  void launch(Stream& stream, GraphExec& exec);

  // How many executable graphs have a node for which `chosen` is true.
  size_t countExecsWith(const std::function<bool(const Node&)>& chosen) const;

  void awaitDevice(const Device& device);
  void awaitContext(const Context& context);

  cu::Function functionIn(const Context& context, const std::shared_ptr<Kernel>& kernel);
  const char* intern(const std::string& text) { return texts_.insert(text).first->c_str(); }

  std::mutex mutex;
  bool isInitialized = false;
  bool ignoresWaits = false;
  bool ignoresEdges = false;
  bool sharesManagedMemory = true;
  bool reachesRegisteredMemory = true;
  bool allowsPeers = true;
  uint64_t splitsMade = 0;
  size_t stagedCopies = 0;

  std::deque<Device> devices;
  AddressSpace memory;
  Engine engine;
  ContextStacks stacks{mutex};
  Captures captures;
  std::map<int, std::shared_ptr<Confinement>> confinements;

  HandleTable<cu::Context, Context> contexts{"context", kInvalidContext, kContextDestroyed};
  HandleTable<cu::GreenContext, Context> greenContexts{"green context", kInvalidContext, kContextDestroyed};
  HandleTable<cu::ResourceDescriptor, Descriptor> descriptors{"descriptor", kInvalidValue};
  HandleTable<cu::Stream, Stream> streams{"stream"};
  HandleTable<cu::Event, Event> events{"event"};
  HandleTable<cu::Library, Library> libraries{"library"};
  HandleTable<cu::Kernel, Kernel> kernels{"kernel"};
  HandleTable<cu::Function, Function> functions{"function"};
  HandleTable<cu::Graph, Graph> graphs{"graph", kInvalidValue, kInvalidValue};
  HandleTable<cu::GraphNode, NodeRef> graphNodes{"graph node", kInvalidValue, kInvalidValue};
  HandleTable<cu::Condition, Condition> conditions{"conditional handle", kInvalidValue, kInvalidValue};
  HandleTable<cu::GraphExec, GraphExec> graphExecs{"executable graph", kInvalidValue, kInvalidValue};

 private:
  std::shared_ptr<Context> addContext(cu::Context handle, cu::Context family, Device& device,
                                      const SmSet& sms);
  void requireNoStreams(const Context& context) const;
  void requireNoExecs(const Context& context) const;
  std::shared_ptr<Stream> makeStream(const std::shared_ptr<Context>& context, cu::Stream handle,
                                     bool isBlocking, int priority);

  unsigned long long contextsMade_ = 0;
  std::vector<cu::Context> freedHandles_;
  std::set<std::string> texts_;
};

// Never destroyed, so that workers and late callers are safe while the process exits.
Machine& theMachine();

}  // namespace execplace::simulator
