#include "python/rebinding.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "python/shared_object.h"

namespace execplace::python {
namespace {

// The executable and all that it depends on, since some builds keep Node.js itself in shared libraries.
std::vector<SharedObject> objectsOfNode() {
  std::vector<SharedObject> objects{SharedObject::named(nullptr)};
  for (size_t index = 0; index < objects.size(); index++) {
    for (const char* name : objects[index].dependencies()) {
      const auto dependency = SharedObject::named(name);
      if (std::ranges::find(objects, dependency) == objects.end()) objects.push_back(dependency);
    }
  }
  return objects;
}

bool anyContains(const std::vector<SharedObject>& objects, const void* address) {
  return std::ranges::any_of(objects, [&](const SharedObject& object) { return object.contains(address); });
}

class Rebinder {
 public:
  // The dynamic linker's lock is held, so calls do not overlap.
  void rebind(const SharedObject& library) {
    rebound_.push_back(library);
    void* const scope = dlopen(library.path(), RTLD_LAZY | RTLD_NOLOAD);
    if (!scope) return;
    for (const Reference& reference : library.references()) {
      if (!isTakenByNode(reference.symbol)) continue;
      // A dependency that was loaded without rebinding calls Node.js's functions itself, so it is no better.
      const void* own = dlsym(scope, reference.symbol);
      if (anyContains(rebound_, own)) library.bind(reference, own);
    }
    dlclose(scope);
  }

 private:
  // What is preloaded keeps its precedence, and a process must have one C and C++ runtime.
  bool isTakenByNode(const char* symbol) const {
    return anyContains(node_, dlsym(RTLD_DEFAULT, symbol)) && !dlsym(runtime_, symbol);
  }

  const std::vector<SharedObject> node_ = objectsOfNode();
  void* const runtime_ = dlopen("libstdc++.so.6", RTLD_LAZY);
  std::vector<SharedObject> rebound_;
};

// Never destroyed: Python's threads outlive the process's static objects.
Rebinder& rebinder() {
  static auto* const instance = new Rebinder;
  return *instance;
}

thread_local bool isOpeningLibpython = false;
std::atomic<void* (*)()> pythonStateOfThread{nullptr};

bool isLoadingForPython() {
  const auto stateOfThread = pythonStateOfThread.load();
  return isOpeningLibpython || (stateOfThread && stateOfThread());
}

}  // namespace

void* openLibpython(const std::string& path) {
  rebinder();
  // Libraries find __gmon_start__ only if the addon's symbols are global.
  dlopen(SharedObject::containing(&pythonStateOfThread).path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  isOpeningLibpython = true;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  isOpeningLibpython = false;
  if (library) {
    pythonStateOfThread = reinterpret_cast<void* (*)()>(dlsym(library, "PyGILState_GetThisThreadState"));
  }
  return library;
}

}  // namespace execplace::python

// glibc's start-up code in every library calls this profiling hook, if the process defines it. That is after
// the library is relocated and before its constructors run, and its dependencies have called it already.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void __gmon_start__() {
  using namespace execplace::python;
  if (isLoadingForPython()) rebinder().rebind(SharedObject::containing(__builtin_return_address(0)));
}
