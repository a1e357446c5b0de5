#include "simulator/model/image.h"

#include <cstdint>
#include <cstring>

#include "simulator/results.h"

namespace execplace::simulator {
namespace {

// An image is the magic, a header and the shared object.
constexpr std::string_view kMagic = "execplace simulator image 2\n";

struct Header {
  uint64_t objectBytes;
  uint64_t lengthCheck;  // the driver is not told an image's size, so a wrong length would read past it
  uint64_t objectCheck;  // the dynamic loader crashes on a damaged object
};

uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

// No magic number contains a NUL, so this never reads past the end of a short text.
bool startsWith(const char* data, std::string_view magic) {
  for (const char expected : magic) {
    if (*data++ != expected) return false;
  }
  return true;
}

bool isForRealGpu(const char* data) {
  const bool isCubin = startsWith(data, "\177ELF");
  const bool isFatbin = startsWith(data, "\x50\xed\x55\xba") || startsWith(data, "\xb1\x43\x62\x46");
  return isCubin || isFatbin || (std::strstr(data, ".version") && std::strstr(data, ".target"));
}

}  // namespace

std::string packImage(std::string_view sharedObject) {
  const Header header{sharedObject.size(), ~sharedObject.size(), fnv1a(sharedObject)};
  return std::string(kMagic)
      .append(reinterpret_cast<const char*>(&header), sizeof header)
      .append(sharedObject);
}

std::string_view unpackImage(const char* data) {
  if (!startsWith(data, kMagic)) throw DriverError{isForRealGpu(data) ? kNotSupported : kInvalidImage};
  Header header{};
  std::memcpy(&header, data + kMagic.size(), sizeof header);
  require(header.lengthCheck == ~header.objectBytes, kInvalidImage);
  const std::string_view sharedObject(data + kMagic.size() + sizeof header, header.objectBytes);
  require(fnv1a(sharedObject) == header.objectCheck, kInvalidImage);
  return sharedObject;
}

}  // namespace execplace::simulator
