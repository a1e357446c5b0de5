// The simulator's messages on stderr. Violations, the reports of misuse, are also kept for tests to collect.
// Safe on any thread.
#pragma once

#include <cstdint>
#include <string>

namespace execplace::simulator {

void printNotice(const std::string& line);

// Prints "kind: detail", and keeps it for takeViolations.
void reportViolation(const char* kind, const std::string& detail);

std::string takeViolations();

std::string hex(uintptr_t value);
inline std::string hex(const void* handle) { return hex(reinterpret_cast<uintptr_t>(handle)); }

}  // namespace execplace::simulator
