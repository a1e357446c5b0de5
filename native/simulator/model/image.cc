#include "simulator/model/image.h"

#include <cstdint>
#include <cstring>

#include "simulator/results.h"

namespace execplace::simulator {
namespace {

// An image is the magic, a header, the name and the shared object.
constexpr std::string_view kMagic = "execplace simulator image 1\n";

struct Header {
  uint64_t nameBytes;
  uint64_t objectBytes;
  uint64_t lengthCheck;  // the driver is not told an image's size, so a wrong length would read past it
  uint64_t objectCheck;  // the dynamic loader crashes on a damaged object
};

uint64_t checkOfLengths(const Header& header) { return ~(header.nameBytes << 32 ^ header.objectBytes); }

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

std::string packImage(const Image& image) {
  Header header{image.kernelName.size(), image.sharedObject.size(), 0, fnv1a(image.sharedObject)};
  header.lengthCheck = checkOfLengths(header);
  std::string bytes(kMagic);
  bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
  bytes.append(image.kernelName).append(image.sharedObject);
  return bytes;
}

Image unpackImage(const char* data) {
  if (!startsWith(data, kMagic)) throw DriverError{isForRealGpu(data) ? kNotSupported : kInvalidImage};
  Header header{};
  std::memcpy(&header, data + kMagic.size(), sizeof header);
  require(header.lengthCheck == checkOfLengths(header), kInvalidImage);
  const char* name = data + kMagic.size() + sizeof header;
  const Image image{{name, header.nameBytes}, {name + header.nameBytes, header.objectBytes}};
  require(fnv1a(image.sharedObject) == header.objectCheck, kInvalidImage);
  return image;
}

}  // namespace execplace::simulator
