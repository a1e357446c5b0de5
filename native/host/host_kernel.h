// Runs CUDA C++ kernels on CPU threads. The host place and the simulator share it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "host/prelude/abi.h"
#include "kernel_source.h"

namespace execplace::host {

// The source is wrong. what() is the compiler's log.
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// There is no C++ compiler, or the source uses what only a GPU has. what() names the cause and the remedy.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Tracing { kOff, kOn };

// Builds a shared object with the host's C++ compiler and returns its bytes. Safe on any thread.
std::string build(const KernelSource& source, Tracing tracing);

// Told of a traced kernel's loads, stores and atomics, by one thread at a time. It is not told
// of the kernel's own stack, shared memory, arguments and globals, unless they are exposed.
class MemoryObserver {
 public:
  virtual ~MemoryObserver() = default;
  // Called before the access. Returning false ends the launch without making it.
  virtual bool access(uintptr_t address, size_t bytes, bool isWrite) = 0;
  // Called in place of `access` for a global that is not exposed, on which one block may be waiting for
  // another.
  virtual bool accessPrivateGlobal() { return true; }
  // Called for cudaGraphSetConditional, which does nothing in a launch without an observer.
  virtual void setCondition(uint64_t handle, unsigned value) = 0;
};

// More dynamic shared memory than any GPU gives a block.
constexpr unsigned kMaxSharedBytes = 1U << 20;

struct Launch {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned sharedBytes = 0;
  void** arguments = nullptr;          // one pointer for each parameter
  std::span<const unsigned> smIds;     // block b reads smIds[b % size] from %smid; 0 if empty
  unsigned threads = 1;                // CPU threads that share the blocks, the caller among them
  MemoryObserver* observer = nullptr;  // needs a traced build, and one thread
  bool isCooperative = false;          // with an observer, the blocks may wait for each other
};

enum class Outcome { kDone, kTrapped, kRefusedAccess };

class SharedObject;

class Kernel {
 public:
  Kernel(std::shared_ptr<const SharedObject> object, const image::Entry& entry)
      : object_(std::move(object)), entry_(entry) {}

  std::string symbol() const;
  // As PTX would have it.
  std::string declaration() const;
  std::span<const size_t> parameterSizes() const;

  // Runs the whole grid. Several threads may call this at once. A failed assert, an integer division by zero
  // and a deadlock in a warp are traps, and are described on stderr. Throws Unsupported for a launch beyond
  // kMaxSharedBytes or 1,024 threads a block, or an observer without a traced build.
  Outcome run(const Launch& launch) const;

 private:
  std::shared_ptr<const SharedObject> object_;
  const image::Entry& entry_;
};

// A loaded image, with its own copy of each variable. It stays loaded while one of its kernels exists.
class Module {
 public:
  // Loads what build() returned. Throws Unsupported.
  explicit Module(std::string_view image);

  // The one that the source names, or else all of them.
  std::vector<std::shared_ptr<Kernel>> kernels() const;
  // Of its kernels and of the variables that are not const, as PTX would have them.
  std::string declarations() const;
  // A variable's memory, whose accesses are traced from now on. Empty if there is no such variable.
  std::span<std::byte> expose(std::string_view symbol);

 private:
  std::shared_ptr<SharedObject> object_;
};

}  // namespace execplace::host
