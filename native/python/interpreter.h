// The process's one CPython. It is opened at run time, so the addon builds without Python and suits any
// version.
//
// All that is Python is in python/execplace_bridge, which calls back through ctypes. So no thread of ours but
// the channels' ever asks for the GIL.
#pragma once

#include <memory>
#include <string>

#include "python/channel.h"

namespace execplace::python {

struct Installation {
  std::string executable;
  std::string library;
};

// Starts it on a thread of its own, unless it runs already. Gives the executable that it runs as.
std::string start(const Installation& installation, const std::string& bridgeFolder);

// That of Python's main thread. It is never closed.
Channel& mainChannel();

// One with a new thread. The main channel must have given a reply by now.
std::shared_ptr<Channel> openChannel();

}  // namespace execplace::python
