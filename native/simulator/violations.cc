#include "simulator/violations.h"

#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <utility>

namespace execplace::simulator {
namespace {

struct ViolationLog {
  std::mutex mutex;
  std::string lines;
};

// Never destroyed: a worker may report while the process exits.
ViolationLog& violationLog() {
  static auto* const instance = new ViolationLog;
  return *instance;
}

}  // namespace

void printNotice(const std::string& line) { std::fprintf(stderr, "execplace simulator: %s\n", line.c_str()); }

void reportViolation(const char* kind, const std::string& detail) {
  const std::string line = kind + (": " + detail);
  printNotice(line);
  const std::lock_guard lock(violationLog().mutex);
  violationLog().lines += line + '\n';
}

std::string takeViolations() {
  const std::lock_guard lock(violationLog().mutex);
  return std::exchange(violationLog().lines, {});
}

std::string hex(uintptr_t value) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIxPTR, value);
  return text;
}

}  // namespace execplace::simulator
