// What the simulator says on stderr, and the part of it that tests can collect. Safe on any thread.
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
