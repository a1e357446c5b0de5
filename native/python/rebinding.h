// Makes Python's libraries use the libraries that they were linked with, and not Node.js's copies of those.
//
// Node.js exports its OpenSSL, zlib, libuv and more, and the dynamic linker prefers them to a library's own
// dependencies. A library then gets some functions from each of two versions, and crashes. So as each library
// is loaded for Python, before its constructors run, its references to Node.js are bound again.
//
// RTLD_DEEPBIND would also bypass a preloaded malloc and Node.js's `environ` and `std::cout`, and sanitizers
// refuse it. Hiding Node.js's symbols would break the addons that use them.
#pragma once

#include <string>

namespace execplace::python {

// Opens libpython with its symbols global, where extension modules expect them. From then on, what Python's
// threads load is rebound too, whether through `import`, ctypes or a library's own dlopen.
void* openLibpython(const std::string& path);

}  // namespace execplace::python
