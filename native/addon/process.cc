// What a pool's child process needs from the kernel, and Node.js does not offer.
#include <sys/prctl.h>

#include <csignal>

#include "addon/bridge.h"

namespace execplace {

void defineProcess(Napi::Object exports) {
  // The call fails only for a signal that does not exist.
  define(exports, "dieWithParent", [](Arguments) { prctl(PR_SET_PDEATHSIG, SIGKILL); });
}

}  // namespace execplace
