#pragma once

#include "include/execplace.h"

// The addon's one symbol besides those that Node.js looks for.
extern "C" [[gnu::visibility("default")]] const execplace_api* execplace_get_api(unsigned version);
