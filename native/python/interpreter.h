// The process's one CPython interpreter. libpython is opened at run time, so the addon builds without Python
// and suits any version.
//
// The work on Python objects is done in python/execplace_bridge, which calls back through ctypes. So only the
// channels' threads ever ask for the GIL.
#pragma once

#include <memory>
#include <string>

#include "python/channel.h"

namespace execplace::python {

struct Installation {
  std::string executable;
  std::string library;
};

// Starts the interpreter on a thread of its own, unless it is already running. Returns the executable that it
// runs as. Throws BUSY if another copy of the package, or another library, has started one.
std::string start(const Installation& installation, const std::string& bridgeFolder);

// The channel of Python's main thread. It is never closed.
Channel& mainChannel();

// Opens a channel with a new thread. The main channel must have replied at least once, which shows that the
// bridge is loaded.
std::shared_ptr<Channel> openChannel();

}  // namespace execplace::python
