// Turns the parts of CUDA that no macro can express into C++: `__shared__` and inline PTX.
#pragma once

#include <string>
#include <string_view>

namespace execplace::host {

// Takes preprocessed text, so that it sees through macros and #if, and keeps every line where it is.
// Throws Unsupported for inline assembly other than the reads of %smid and %globaltimer.
std::string rewrite(std::string_view preprocessed);

}  // namespace execplace::host
