// Groups of a block's threads. Grids and clusters are left out, since blocks do not run at the same time.
#pragma once

#include "../sync.h"

namespace execplace::image {

// Some lanes of a warp, or a run of whole warps.
class Group {
 public:
  // The calling thread's tile, in a block that is cut into tiles of `size` threads.
  static Group tile(unsigned size) {
    if (size > kWarpSize) return {Wait::kTile, size, size, threadRank() % size};
    return lanes(~0U >> (kWarpSize - size) << lane() / size * size);
  }
  static Group lanes(unsigned mask) {
    const unsigned before = mask & ((1U << lane()) - 1);
    return {Wait::kWarp, mask, unsigned(__builtin_popcount(mask)), unsigned(__builtin_popcount(before))};
  }
  static Group block() { return {Wait::kBlock, 0, blockDim.x * blockDim.y * blockDim.z, threadRank()}; }

  // The calling thread's part, when the group is cut into runs of `count` ranks.
  Group part(unsigned count) const {
    if (kind != Wait::kWarp) return tile(count);
    return where([&](unsigned other) { return other / count == rank / count; });
  }

  // The members of a group within a warp whose ranks are chosen.
  template <class Choose>
  Group where(Choose isChosen) const {
    unsigned chosen = 0;
    for (unsigned other = 0; other < size; ++other) chosen |= unsigned(isChosen(other)) << slotOf(other);
    return lanes(chosen);
  }

  void sync() const { wait(kind, mask, 0); }

  template <class Value>
  Value shuffle(Value value, unsigned source) const {
    Word words[(sizeof value + sizeof(Word) - 1) / sizeof(Word)] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (Word& word : words) word = wait(kind, mask, word).values[slotOf(source)];
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }

  // A bit for the rank of each member that brought `sought`. Beyond a warp, ranks share the bits.
  unsigned match(Word brought, Word sought) const {
    const Word* values = wait(kind, mask, brought).values;
    unsigned ranks = 0;
    for (unsigned other = 0; other < size; ++other) {
      ranks |= unsigned(values[slotOf(other)] == sought) << other % kWarpSize;
    }
    return ranks;
  }

  Wait kind;
  unsigned mask;
  unsigned size;
  unsigned rank;

 private:
  // Where a wait puts the value of the member with that rank.
  unsigned slotOf(unsigned member) const {
    if (kind != Wait::kWarp) return member;
    unsigned rest = mask;
    for (; member > 0; --member) rest &= rest - 1;
    return __builtin_ctz(rest);
  }
};

}  // namespace execplace::image

namespace cooperative_groups {

class thread_group {
 public:
  explicit thread_group(execplace::image::Group members) : members_(members) {}

  void sync() const { members_.sync(); }
  unsigned long long thread_rank() const { return members_.rank; }
  unsigned long long num_threads() const { return members_.size; }
  unsigned long long size() const { return members_.size; }

  friend execplace::image::Group execplace_members(const thread_group& group) { return group.members_; }

 protected:
  execplace::image::Group members_;
};

class thread_block : public thread_group {
 public:
  using thread_group::thread_group;

  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return execplace::image::threadRank(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

namespace details {

// What tiles and coalesced groups have in common. A thread that names an absent source keeps its own value.
class Subgroup : public thread_group {
 public:
  explicit Subgroup(execplace::image::Group members, unsigned index = 0, unsigned count = 1)
      : thread_group(members), index_(index), count_(count) {}

  unsigned thread_rank() const { return members_.rank; }
  unsigned num_threads() const { return members_.size; }
  unsigned size() const { return members_.size; }
  unsigned meta_group_rank() const { return index_; }
  unsigned meta_group_size() const { return count_; }

  template <class Value>
  Value shfl(Value value, unsigned source) const {
    return members_.shuffle(value, source % size());
  }
  template <class Value>
  Value shfl_up(Value value, unsigned delta) const {
    return shuffleOrKeep(value, thread_rank() - delta);
  }
  template <class Value>
  Value shfl_down(Value value, unsigned delta) const {
    return shuffleOrKeep(value, thread_rank() + delta);
  }
  template <class Value>
  Value shfl_xor(Value value, unsigned rankMask) const {
    return shuffleOrKeep(value, thread_rank() ^ rankMask);
  }

  unsigned ballot(int predicate) const { return members_.match(predicate != 0, 1); }
  int any(int predicate) const { return ballot(predicate) != 0; }
  int all(int predicate) const { return ballot(!predicate) == 0; }

  template <class Value>
  unsigned match_any(Value value) const {
    return members_.match(execplace::image::toWord(value), execplace::image::toWord(value));
  }
  template <class Value>
  unsigned match_all(Value value, int& allMatch) const {
    const unsigned ranks = match_any(value);
    allMatch = unsigned(__builtin_popcount(ranks)) == size();
    return allMatch ? ranks : 0;
  }

 private:
  template <class Value>
  Value shuffleOrKeep(Value value, unsigned source) const {
    return members_.shuffle(value, source < size() ? source : thread_rank());
  }

  unsigned index_;
  unsigned count_;
};

inline Subgroup partition(const thread_group& parent, unsigned size) {
  return Subgroup(execplace_members(parent).part(size), parent.thread_rank() / size,
                  (parent.size() + size - 1) / size);
}

}  // namespace details

class coalesced_group : public details::Subgroup {
 public:
  explicit coalesced_group(const Subgroup& group) : Subgroup(group) {}
};

template <unsigned kSize, class Parent = void>
class thread_block_tile;

template <unsigned kSize>
class thread_block_tile<kSize, void> : public details::Subgroup {
  static_assert(kSize > 0 && kSize <= 1024 && (kSize & (kSize - 1)) == 0, "a tile's size is a power of two");

 public:
  explicit thread_block_tile(const Subgroup& group) : Subgroup(group) {}

  static unsigned thread_rank() { return execplace::image::threadRank() % kSize; }
  static constexpr unsigned num_threads() { return kSize; }
  static constexpr unsigned size() { return kSize; }
};

template <unsigned kSize, class Parent>
class thread_block_tile : public thread_block_tile<kSize> {
 public:
  using thread_block_tile<kSize>::thread_block_tile;
};

// Before sm_80, a GPU needs this for tiles that are larger than a warp.
template <unsigned kMostThreads = 1024>
struct block_tile_memory {};

inline thread_block this_thread_block() { return thread_block(execplace::image::Group::block()); }
template <unsigned kMostThreads>
thread_block this_thread_block(block_tile_memory<kMostThreads>&) {
  return this_thread_block();
}

template <unsigned kSize, class Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<kSize, Parent>(details::partition(parent, kSize));
}
inline thread_group tiled_partition(const thread_group& parent, unsigned size) {
  return details::partition(parent, size);
}
inline coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  return coalesced_group(details::partition(parent, size));
}

inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE()) {
  return coalesced_group(details::Subgroup(execplace::image::Group::lanes(__activemask(line))));
}

template <class Group>
void sync(const Group& group) {
  group.sync();
}
template <class Group>
auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
  return group.size();
}

}  // namespace cooperative_groups
