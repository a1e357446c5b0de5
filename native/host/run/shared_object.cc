#include "host/run/shared_object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "host/host_kernel.h"

namespace execplace::host {
namespace {

[[noreturn]] void fail(const std::string& cause) {
  throw Unsupported("cannot load a kernel for the CPU: " + cause);
}

[[noreturn]] void failCall(const char* call) {
  const int error = errno;
  fail(std::string(call) + " failed: " + std::generic_category().message(error));
}

std::string pathOf(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

// dlopen crashes on a truncated file, so the headers are checked against the length first.
std::vector<Elf64_Phdr> readSegments(std::string_view image) {
  const auto holds = [&](uint64_t offset, uint64_t bytes) {
    if (offset > image.size() || bytes > image.size() - offset)
      fail("the image is not a whole shared object");
    return image.data() + offset;
  };
  Elf64_Ehdr header;
  std::memcpy(&header, holds(0, sizeof header), sizeof header);
  if (!image.starts_with(ELFMAG)) fail("the image is not a shared object");
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  uint64_t offset = header.e_phoff;
  for (Elf64_Phdr& segment : segments) {
    std::memcpy(&segment, holds(offset, sizeof segment), sizeof segment);
    if (segment.p_filesz != 0) holds(segment.p_offset, segment.p_filesz);
    offset += sizeof segment;
  }
  return segments;
}

}  // namespace

void SharedObject::Descriptor::reset(int next) {
  if (number >= 0) close(number);
  number = next;
}

void SharedObject::Unload::operator()(void* handle) const { dlclose(handle); }

SharedObject::SharedObject(std::string_view image) {
  for (const Elf64_Phdr& segment : readSegments(image)) {
    if (segment.p_type == PT_TLS) threadLocalBytes_ = segment.p_memsz;
    if (segment.p_type == PT_LOAD)
      segments_.bytes = std::max(segments_.bytes, segment.p_vaddr + segment.p_memsz);
  }

  // A file in memory works where the temporary folder is mounted noexec, and leaves nothing behind.
  file_.reset(memfd_create("execplace-kernel", MFD_CLOEXEC));
  if (file_.number < 0) failCall("memfd_create");
  while (!image.empty()) {
    const ssize_t written = write(file_.number, image.data(), image.size());
    if (written < 0 && errno != EINTR) failCall("write");
    if (written > 0) image.remove_prefix(written);
  }

  // Another library may have loaded an object under this path, and closed the descriptor since.
  while (Handle(dlopen(pathOf(file_.number).c_str(), RTLD_LAZY | RTLD_NOLOAD))) {
    const int higher = fcntl(file_.number, F_DUPFD_CLOEXEC, file_.number + 1);
    if (higher < 0) failCall("fcntl");
    file_.reset(higher);
  }
  handle_.reset(dlopen(pathOf(file_.number).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_) fail(dlerror());

  contents_ = static_cast<const image::Contents*>(dlsym(handle_.get(), "execplace_contents"));
  if (!contents_ || contents_->abiVersion != image::kAbiVersion) {
    fail("this version of execplace did not build the image. Compile the kernel from its source.");
  }
  link_map* map = nullptr;
  if (dlinfo(handle_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) fail(dlerror());
  segments_.start = map->l_addr;

  size_t variables = 0;
  while (contents_->variables[variables].symbol) ++variables;
  isExposed_ = std::vector<std::atomic<bool>>(variables);
}

bool SharedObject::isPrivate(uintptr_t address) const {
  if (!segments_.contains(address)) return false;
  for (size_t i = 0; i < isExposed_.size(); ++i) {
    const image::Variable& variable = contents_->variables[i];
    if (address - reinterpret_cast<uintptr_t>(variable.address) < variable.bytes) return !isExposed_[i];
  }
  return true;
}

AddressRange SharedObject::threadLocals() const {
  void* start = nullptr;
  dlinfo(handle_.get(), RTLD_DI_TLS_DATA, static_cast<void*>(&start));
  return {reinterpret_cast<uintptr_t>(start), start ? threadLocalBytes_ : 0};
}

}  // namespace execplace::host
