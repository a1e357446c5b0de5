#include "simulator/violations.h"

#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <utility>

namespace execplace::simulator {
namespace {

struct Kept {
  std::mutex mutex;
  std::string lines;
};

// Never destroyed: a worker may report while the process exits.
Kept& kept() {
  static auto* const instance = new Kept;
  return *instance;
}

}  // namespace

void printNotice(const std::string& line) { std::fprintf(stderr, "execplace simulator: %s\n", line.c_str()); }

void reportViolation(const char* kind, const std::string& detail) {
  const std::string line = kind + (": " + detail);
  printNotice(line);
  const std::lock_guard lock(kept().mutex);
  kept().lines += line + '\n';
}

std::string takeViolations() {
  const std::lock_guard lock(kept().mutex);
  return std::exchange(kept().lines, {});
}

std::string hex(uintptr_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIxPTR, value);
  return text;
}

}  // namespace execplace::simulator
