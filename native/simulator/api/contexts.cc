// Contexts, and which one is current.
#include "simulator/api/entry.h"

namespace execplace::simulator {
namespace {

void requireMayBeCurrent(Machine& machine, cu::Context handle) {
  if (machine.contexts.at(handle)->isGreen() && machine.stacks.isCurrentElsewhere(handle)) {
    throw Misuse{kContextInUse, "green context on two threads",
                 "makes context " + hex(handle) + " current while it is current on another thread"};
  }
}

// The pop happens even if it is misuse, so that the caller's pushes and pops stay paired.
void popContext(Machine& machine) {
  machine.stacks.mine().pop_back();
  const cu::Context uncovered = machine.stacks.current();
  if (machine.contexts.contains(uncovered)) requireMayBeCurrent(machine, uncovered);
}

}  // namespace

EXECPLACE_EXPORT Result cuCtxCreate(cu::Context* context, unsigned /*flags*/, cu::Device device) {
  return driverCall(__func__, [&](Machine& machine) {
    require(context != nullptr);
    *context = machine.createContext(machine.device(device));
    machine.stacks.mine().push_back(*context);
  });
}

EXECPLACE_EXPORT Result cuCtxDestroy(cu::Context handle) {
  return driverCall(__func__, [&](Machine& machine) {
    require(handle != nullptr);
    const auto context = machine.contexts.at(handle);
    if (context->family == context->device->primary) {
      throw Misuse{kInvalidContext, "wrong context",
                   "is given context " + hex(handle) + ", which cuCtxCreate did not make"};
    }
    machine.destroy(context);
    if (machine.stacks.current() == handle) popContext(machine);
  });
}

EXECPLACE_EXPORT Result cuCtxPushCurrent(cu::Context context) {
  return driverCall(__func__, [&](Machine& machine) {
    require(context != nullptr);
    requireMayBeCurrent(machine, context);
    machine.stacks.mine().push_back(context);
  });
}

EXECPLACE_EXPORT Result cuCtxPopCurrent(cu::Context* popped) {
  return driverCall(__func__, [&](Machine& machine) {
    require(machine.stacks.current() != nullptr, kInvalidContext);
    if (popped != nullptr) *popped = machine.stacks.current();
    popContext(machine);
  });
}

EXECPLACE_EXPORT Result cuCtxSetCurrent(cu::Context context) {
  return driverCall(__func__, [&](Machine& machine) {
    std::vector<cu::Context>& stack = machine.stacks.mine();
    if (context == nullptr) {
      if (!stack.empty()) popContext(machine);
      return;
    }
    requireMayBeCurrent(machine, context);
    if (!stack.empty()) stack.pop_back();
    stack.push_back(context);
  });
}

EXECPLACE_EXPORT Result cuCtxGetCurrent(cu::Context* context) {
  return driverCall(__func__, [&](Machine& machine) { pointee(context) = machine.stacks.current(); });
}

EXECPLACE_EXPORT Result cuCtxGetDevice(cu::Device* device) {
  return driverCall(__func__, [&](Machine& machine) {
    pointee(device) = machine.contexts.at(machine.stacks.current())->device->ordinal;
  });
}

EXECPLACE_EXPORT Result cuCtxGetId(cu::Context context, unsigned long long* id) {
  return driverCall(__func__, [&](Machine& machine) {
    pointee(id) = machine.contexts.probe(context != nullptr ? context : machine.stacks.current())->id;
  });
}

EXECPLACE_EXPORT Result cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return driverCall(__func__, [&](Machine& machine) {
    machine.current();
    if (least != nullptr) *least = kLeastPriority;
    if (greatest != nullptr) *greatest = kGreatestPriority;
  });
}

EXECPLACE_EXPORT Result cuCtxEnablePeerAccess(cu::Context handle, unsigned flags) {
  return unsafeCall(__func__, [&](Machine& machine) {
    const auto context = machine.contexts.at(machine.current()->family);
    const auto peer = machine.contexts.at(machine.contexts.at(handle)->family);
    require(flags == 0);
    require(peer != context, kInvalidContext);
    require(peer->device != context->device && machine.allowsPeers, kNoPeerAccess);
    require(context->peers.insert(peer->id).second, kAlreadyPeers);
  });
}

EXECPLACE_EXPORT Result cuCtxSynchronize() {
  return driverCall(__func__, [&](Machine& machine) {
    const auto context = machine.current();
    machine.captures.requireNoneIn(*context);
    machine.captures.requireUnsafeCallAllowed();
    machine.awaitContext(*context);
  });
}

}  // namespace execplace::simulator
