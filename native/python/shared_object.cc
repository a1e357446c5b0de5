#include "python/shared_object.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace execplace::python {
namespace {

bool storesAddress(uint32_t relocation) {
#ifdef __aarch64__
  return relocation == R_AARCH64_ABS64 || relocation == R_AARCH64_GLOB_DAT ||
         relocation == R_AARCH64_JUMP_SLOT;
#else
  return relocation == R_X86_64_64 || relocation == R_X86_64_GLOB_DAT || relocation == R_X86_64_JUMP_SLOT;
#endif
}

}  // namespace

SharedObject::SharedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  for (const Elf64_Phdr& each : segments_) {
    if (each.p_type != PT_LOAD) continue;
    start_ = std::min(start_, base_ + each.p_vaddr);
    end_ = std::max(end_, base_ + each.p_vaddr + each.p_memsz);
  }
}

SharedObject SharedObject::named(const char* name) {
  link_map* map = nullptr;
  dlinfo(dlopen(name, RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return containing(map->l_ld);
}

SharedObject SharedObject::containing(const void* address) {
  std::pair<const void*, dl_phdr_info> search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* state) -> int {
        auto& [wanted, found] = *static_cast<decltype(search)*>(state);
        found = *info;
        return SharedObject(found).contains(wanted);
      },
      &search);
  return SharedObject(search.second);
}

bool SharedObject::contains(const void* address) const {
  const auto value = reinterpret_cast<uintptr_t>(address);
  return value >= start_ && value < end_;
}

const Elf64_Phdr* SharedObject::segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

const Elf64_Dyn* SharedObject::dynamicSection() const {
  return reinterpret_cast<const Elf64_Dyn*>(base_ + segment(PT_DYNAMIC)->p_vaddr);
}

uintptr_t SharedObject::entry(int64_t tag) const {
  const Elf64_Dyn* each = dynamicSection();
  while (each->d_tag != tag && each->d_tag != DT_NULL) each++;
  return each->d_tag == tag ? each->d_un.d_val : 0;
}

// glibc has added the base to the section's addresses, unless the section is read-only.
template <class Item>
const Item* SharedObject::table(int64_t tag) const {
  return reinterpret_cast<const Item*>(entry(tag) + (segment(PT_DYNAMIC)->p_flags & PF_W ? 0 : base_));
}

std::vector<const char*> SharedObject::dependencies() const {
  std::vector<const char*> names;
  for (const Elf64_Dyn* each = dynamicSection(); each->d_tag != DT_NULL; each++) {
    if (each->d_tag == DT_NEEDED) names.push_back(table<char>(DT_STRTAB) + each->d_un.d_val);
  }
  return names;
}

std::vector<Reference> SharedObject::references() const {
  const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = table<char>(DT_STRTAB);
  const auto isWritable = [](const Elf64_Phdr& each) {
    return each.p_type == PT_LOAD && each.p_flags & PF_W;
  };
  const uintptr_t firstWritable = std::ranges::find_if(segments_, isWritable)->p_vaddr;
  std::vector<Reference> found;
  for (const auto& [list, bytes] : {std::pair{DT_RELA, DT_RELASZ}, std::pair{DT_JMPREL, DT_PLTRELSZ}}) {
    for (const Elf64_Rela& each : std::span(table<Elf64_Rela>(list), entry(bytes) / sizeof(Elf64_Rela))) {
      if (!storesAddress(ELF64_R_TYPE(each.r_info)) || each.r_offset < firstWritable) continue;
      found.push_back({names + symbols[ELF64_R_SYM(each.r_info)].st_name,
                       reinterpret_cast<uintptr_t*>(base_ + each.r_offset), each.r_addend});
    }
  }
  return found;
}

// The dynamic linker has made the whole pages of the RELRO segment read-only.
void SharedObject::bind(const Reference& reference, const void* definition) const {
  const uintptr_t pageBytes = getpagesize();
  const auto pageOf = [&](uintptr_t address) { return address / pageBytes * pageBytes; };
  const uintptr_t page = pageOf(reinterpret_cast<uintptr_t>(reference.slot));
  const Elf64_Phdr* relro = segment(PT_GNU_RELRO);
  const bool isProtected = relro && page >= pageOf(base_ + relro->p_vaddr) &&
                           page < pageOf(base_ + relro->p_vaddr + relro->p_memsz);
  if (isProtected) mprotect(reinterpret_cast<void*>(page), pageBytes, PROT_READ | PROT_WRITE);
  *reference.slot = reinterpret_cast<uintptr_t>(definition) + reference.addend;
  if (isProtected) mprotect(reinterpret_cast<void*>(page), pageBytes, PROT_READ);
}

}  // namespace execplace::python
