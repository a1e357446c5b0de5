// Tells source that is wrong from source that is valid but needs a GPU. These functions throw Unsupported for
// the latter.
#pragma once

#include <string>
#include <string_view>

#include "host/compile/tokens.h"

namespace execplace::host {

[[noreturn]] void refuseGpuOnly(const std::string& construct, const Token& where);

// Finds a CUDA header that the preprocessor read, or failed to find. Those under `ownFolder` are the user's.
void refuseGpuHeaders(std::string_view preprocessed, std::string_view log, std::string_view ownFolder);

// Finds a GPU-only name among those that a failed compilation complains of.
void refuseGpuNames(std::string_view preprocessed, std::string_view log);

}  // namespace execplace::host
