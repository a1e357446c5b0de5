// An ELF executable or library that the dynamic linker has loaded.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <vector>

namespace execplace::python {

// A word in which the dynamic linker puts a symbol's address, plus the addend.
struct Reference {
  const char* symbol;
  uintptr_t* slot;
  int64_t addend;
};

class SharedObject {
 public:
  // Both must name an object that is loaded. The null name is the executable's.
  static SharedObject named(const char* name);
  static SharedObject containing(const void* address);

  bool operator==(const SharedObject& other) const { return start_ == other.start_; }
  bool contains(const void* address) const;
  const char* path() const { return path_; }

  std::vector<const char*> dependencies() const;
  // Those in its data. Code that is not position-independent has others.
  std::vector<Reference> references() const;
  void bind(const Reference& reference, const void* definition) const;

 private:
  explicit SharedObject(const dl_phdr_info& info);

  const Elf64_Phdr* segment(uint32_t type) const;
  const Elf64_Dyn* dynamicSection() const;
  // The value of an entry of the dynamic section, or 0 if there is none.
  uintptr_t entry(int64_t tag) const;
  template <class Item>
  const Item* table(int64_t tag) const;

  const char* path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  uintptr_t start_ = UINTPTR_MAX;
  uintptr_t end_ = 0;
};

}  // namespace execplace::python
