#pragma once

#include "include/execplace.h"

// The only symbol that the addon exports besides those that Node.js looks for.
extern "C" [[gnu::visibility("default")]] const execplace_api* execplace_get_api(unsigned version);
