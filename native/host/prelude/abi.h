// The contract between a built kernel (the image) and the library that runs it. Both compile this file.
#pragma once

namespace execplace::image {

using Size = decltype(sizeof 0);
using Word = unsigned long long;

constexpr unsigned kAbiVersion = 4;
constexpr unsigned kWarpSize = 32;

enum class Wait : unsigned {
  kBlock,     // for every live thread of the block
  kWarp,      // for the live lanes of the mask
  kTile,      // for the live threads of an aligned run of warps, with `mask` threads in all
  kConverge,  // for nobody: it groups the lanes that wait with the same value
  kSleep,     // for `value` nanoseconds
};

// The result of a wait. It is valid until the thread next waits.
struct WaitResult {
  unsigned members;    // kBlock: how many threads arrived; otherwise a lane mask
  unsigned votes;      // kBlock: how many of them passed a value other than 0
  const Word* values;  // kWarp, kTile: the value that each lane, or each thread of the tile, passed
};

struct Services {
  void* runner;
  WaitResult (*wait)(void* runner, unsigned thread, Wait kind, unsigned mask, Word value);
  // Does not return. `reason` may be null.
  void (*trap)(void* runner, const char* reason);
  // Does not return if the access is refused.
  void (*access)(void* runner, const volatile void* address, Size bytes, bool isWrite);
  void (*setCondition)(void* runner, Word handle, unsigned value);
  Word (*nanoseconds)();
};

struct Block {
  unsigned grid[3];
  unsigned size[3];
  unsigned index[3];
  unsigned smId;
  void* const* arguments;
  void* dynamicShared;  // the same for every block that one CPU thread ever runs
  Services services;
};

struct Entry {
  const char* symbol;
  Size parameterCount;
  const Size* parameterSizes;
  const char*
      parameterKinds;  // as in PTX: `f` for a float, `u` for an integer or a pointer, `b` for a struct
  // Runs threads from `first` on, up to the last one or the end of the first one that waits.
  void (*runThreads)(const Block* block, unsigned first);
};

struct Variable {
  const char* symbol;
  const char* space;       // as in PTX
  volatile void* address;  // null if it is const
  Size bytes;
};

// Exported as `execplace_contents`. Each list ends in an element with no symbol.
struct Contents {
  unsigned abiVersion;
  bool traced;
  const Entry* entries;
  const Variable* variables;
};

}  // namespace execplace::image
