#include <stdexcept>

#include "execplace.h"

extern "C" int throwing(const execplace_task* /*task*/) { throw std::runtime_error("out of range"); }
