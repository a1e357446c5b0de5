#include "simulator/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace execplace::simulator {
namespace {

constexpr uint64_t kMaxDevices = 64;
constexpr uint64_t kMaxBytesPerDevice = uint64_t{1} << 40;

constexpr std::array kVersions{12000, 12010, 12020, 12030, 12040, 12050, 12060,
                               12070, 12080, 12090, 13000, 13010, 13020};

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

std::vector<std::string> splitAtCommas(std::string_view list) {
  std::vector<std::string> items;
  while (!list.empty()) {
    const size_t length = std::min(list.find(','), list.size());
    items.emplace_back(list.substr(0, length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return items;
}

std::string nameOf(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void readVersion(Settings& found) {
  const std::string text(variable("EXECPLACE_SIMULATOR_CUDA"));
  if (const auto* version = std::ranges::find(kVersions, text, nameOf); version != kVersions.end()) {
    found.version = *version;
  } else if (!text.empty()) {
    found.errors.push_back("EXECPLACE_SIMULATOR_CUDA is \"" + text + "\", but must be a version from " +
                           nameOf(kVersions.front()) + " to " + nameOf(kVersions.back()));
  }
}

Settings readEnvironment() {
  Settings found;
  readVersion(found);
  const auto readNumber = [&](const char* name, uint64_t most, uint64_t& setting) {
    const std::string_view text = variable(name);
    if (text.empty()) return;
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size() && value <= most) {
      setting = value;
    } else {
      found.errors.push_back(name + (" is \"" + std::string(text)) +
                             "\", but must be a whole number from 0 to " + std::to_string(most));
    }
  };
  readNumber("EXECPLACE_SIMULATOR_DEVICES", kMaxDevices, found.devices);
  readNumber("EXECPLACE_SIMULATOR_SEED", UINT64_MAX, found.seed);
  readNumber("EXECPLACE_SIMULATOR_MEMORY", kMaxBytesPerDevice, found.bytesPerDevice);
  found.withheldCalls = splitAtCommas(variable("EXECPLACE_SIMULATOR_WITHOUT"));
  return found;
}

}  // namespace

const Settings& settings() {
  static const auto* const instance = new Settings(readEnvironment());
  return *instance;
}

}  // namespace execplace::simulator
