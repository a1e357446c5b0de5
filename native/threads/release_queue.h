#pragma once

#include <memory>

namespace execplace {

// Drops a reference on a background thread, after all that were queued before it. This is for finalizers and
// the end of a Worker, where a destructor must not wait for the device.
void dropLater(std::shared_ptr<void> object);

}  // namespace execplace
