// What tests and the `debug` option can ask of the simulator, beside the driver and NVRTC calls that it
// answers.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

struct ExecplaceSimulatorRange {
  unsigned long address;
  unsigned long bytes;
  bool isWritable;
};

struct ExecplaceSimulatorStray {
  unsigned long address;
  unsigned long bytes;  // 0 if there was no such access
  bool isWrite;
};

// From now on, a kernel that is launched on the stream with pointers to these ranges ends, with no error,
// before it uses anything else in their allocations or writes what is not writable. Returns a number for the
// next call.
int execplaceSimulatorConfine(void* stream, const ExecplaceSimulatorRange* ranges, unsigned long count);

// Returns the first access that was prevented.
ExecplaceSimulatorStray execplaceSimulatorEndConfinement(int id);

// Makes one call of `function` (its name in cuda.h, without a _v2 suffix) return `result` and do nothing,
// after `skip` more calls of it have been left alone.
void execplaceSimulatorFail(const char* function, int skip, int result);

// While on, cuStreamWaitEvent succeeds and orders nothing.
void execplaceSimulatorIgnoreWaits(int on);

// While on, the nodes that are added to a graph or captured get no dependencies.
void execplaceSimulatorIgnoreEdges(int on);

// While off, the devices say that they lack CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS.
void execplaceSimulatorShareManagedMemory(int on);

// While off, the devices say that they lack CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM.
void execplaceSimulatorReachRegisteredMemory(int on);

// While off, no device can have peer access to another.
void execplaceSimulatorAllowPeers(int on);

// How many copies on streams have gone between two devices without peer access, and so through the host.
long long execplaceSimulatorStagedCopies();

// How often `function` has been called, failed calls too.
long long execplaceSimulatorCalls(const char* function);

// How many handles or bytes are live. `kind` is "contexts" (active primary ones too), "greenContexts",
// "streams", "events", "libraries", "graphs", "graphExecs", "allocations" (device and managed),
// "pinnedRanges" or "deviceBytes".
long long execplaceSimulatorLive(const char* kind);

// The misuse found since the last call, one report a line. Valid until this thread's next call.
const char* execplaceSimulatorTakeViolations();
}
#pragma GCC visibility pop
