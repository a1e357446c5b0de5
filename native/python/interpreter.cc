#include "python/interpreter.h"

#include <dlfcn.h>
#include <pthread.h>

#include <thread>
#include <vector>

#include "python/dlpack.h"
#include "python/rebinding.h"
#include "python/services.h"
#include "threads/process_claim.h"

namespace execplace::python {
namespace {

// Never destroyed: Python's threads outlive the process's static objects.
struct State {
  std::mutex mutex;
  std::string executable;
  std::unique_ptr<ProcessClaim> claim;
  Channel main;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

// With -c, Python puts the working directory first on its path, where a file could shadow a module that the
// bridge needs. So the bridge is imported without that entry.
constexpr const char* kProgram = R"(
import sys
path = sys.path
sys.path = [sys.argv[1], *filter(None, path)]
from execplace_bridge.threads import main
sys.path = path
main()
)";

// The python executable does nothing but call Py_BytesMain. So with that executable as argv[0], the
// interpreter finds its environment exactly as the executable would.
void run(int (*bytesMain)(int, char**), std::vector<std::string> arguments) {
  pthread_setname_np(pthread_self(), "execplace py");
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  bytesMain(static_cast<int>(argv.size()), argv.data());
  state().main.end();
}

// Starting an interpreter that is running already would end the process.
[[noreturn]] void refuseSecondStart(const std::string& starter) {
  throw Error("BUSY", "a process has one interpreter, and " + starter +
                          " has started it. Use Python through that one alone. To find copies, run "
                          "`npm ls execplace`");
}

}  // namespace

std::string start(const Installation& installation, const std::string& bridgeFolder) {
  const std::lock_guard lock(state().mutex);
  if (!state().executable.empty()) return state().executable;

  auto claim = std::make_unique<ProcessClaim>("Python");
  if (claim->hasRival()) refuseSecondStart(claim->describeRival());

  void* library = openLibpython(installation.library);
  void* bytesMain = library ? dlsym(library, "Py_BytesMain") : nullptr;
  if (!bytesMain) throw Error("UNSUPPORTED", dlerror());
  const auto isInitialized = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "Py_IsInitialized"));
  if (isInitialized && isInitialized()) refuseSecondStart("another library or another copy of execplace");
  findCapsuleCalls(library);

  const std::string table = std::to_string(reinterpret_cast<uintptr_t>(services()));
  std::thread(run, reinterpret_cast<int (*)(int, char**)>(bytesMain),
              std::vector<std::string>{installation.executable, "-c", kProgram, bridgeFolder, table})
      .detach();
  state().claim = std::move(claim);
  return state().executable = installation.executable;
}

Channel& mainChannel() { return state().main; }

std::shared_ptr<Channel> openChannel() {
  auto channel = std::make_shared<Channel>();
  std::thread([channel] {
    pthread_setname_np(pthread_self(), "execplace py");
    serveBodies(*channel);
    channel->end();
  }).detach();
  return channel;
}

}  // namespace execplace::python
