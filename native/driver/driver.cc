#include "driver/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <variant>

#include "threads/exit_gate.h"

namespace execplace {
namespace {

constexpr const char* kRemedy =
    ". Install the NVIDIA driver, or set EXECPLACE_DRIVER=simulator to run without a GPU";

std::atomic<bool> hasOpened{false};

std::string describe(const cu::Driver& table, cu::Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  table.cuGetErrorName.attempt(result, &name);
  table.cuGetErrorString.attempt(result, &text);
  const std::string label = name ? name : "error " + std::to_string(result);
  return text ? label + " (" + text + ")" : label;
}

std::string versionName(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

std::string simulatorPath() {
  Dl_info addon{};
  dladdr(reinterpret_cast<void*>(&simulatorPath), &addon);
  const std::string path = addon.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + "libexecplace_simulator.so";
}

// Asks for the maximum number of hardware queues, unless the user has chosen a number or another library has
// initialized the driver. Returns how many each context will have. It must be called before cuInit.
int configureQueueCount(const cu::Driver& table) {
  constexpr const char* kVariable = "CUDA_DEVICE_MAX_CONNECTIONS";
  constexpr int kDefaultQueues = 8;
  constexpr int kMaxQueues = 32;
  if (const char* chosen = std::getenv(kVariable)) {
    const long count = std::strtol(chosen, nullptr, 10);
    return count > 0 ? static_cast<int>(std::min<long>(count, kMaxQueues)) : kDefaultQueues;
  }
  int devices = 0;
  if (table.cuDeviceGetCount.attempt(&devices) != cu::kNotInitialized) return kDefaultQueues;
  return setenv(kVariable, std::to_string(kMaxQueues).c_str(), 0) == 0 ? kMaxQueues : kDefaultQueues;
}

std::variant<cu::Driver, Error> open() {
  const char* variable = std::getenv("EXECPLACE_DRIVER");
  const std::string choice = variable && *variable ? variable : "cuda";
  if (choice != "cuda" && choice != "simulator") {
    return Error("INVALID_ARGUMENT", "EXECPLACE_DRIVER must be 'cuda' or 'simulator', not '" + choice + "'");
  }

  const bool simulated = choice == "simulator";
  void* library = dlopen(simulated ? simulatorPath().c_str() : "libcuda.so.1", RTLD_NOW);
  if (!library) return Error("NO_DEVICE", std::string("Cannot open the CUDA driver: ") + dlerror() + kRemedy);

  using Find = cu::Result (*)(const char*, void**, int, uint64_t, int*);
  const auto find = reinterpret_cast<Find>(dlsym(library, "cuGetProcAddress_v2"));
  if (!find) return Error("NO_DEVICE", "The CUDA driver is older than 12.0. Update the NVIDIA driver");

  cu::Driver table;
  table.simulator = simulated ? library : nullptr;
  // A driver refuses a version that is newer than itself, which leaves the address null.
#define EXECPLACE_FIND_CALL(name, since, parameters) \
  find(#name, reinterpret_cast<void**>(&table.name.address), since, 0, nullptr);
  EXECPLACE_ALL_DRIVER_CALLS(EXECPLACE_FIND_CALL)
#undef EXECPLACE_FIND_CALL

  table.queues = configureQueueCount(table);
  if (const cu::Result result = table.cuInit.attempt(0)) {
    return Error("NO_DEVICE", "cuInit failed with " + describe(table, result) + kRemedy);
  }
  table.cuDriverGetVersion.attempt(&table.version);

  // Exit handlers run in reverse order, so this one stops our threads before the driver shuts down.
  std::atexit(ExitGate::close);
  hasOpened = true;
  return table;
}

}  // namespace

const cu::Driver& driver() {
  static const auto* const opened = new std::variant<cu::Driver, Error>(open());
  if (const auto* error = std::get_if<Error>(opened)) throw *error;
  return std::get<cu::Driver>(*opened);
}

bool isDriverOpen() { return hasOpened; }

int deviceAttribute(int which, cu::Device device) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, which, device);
  return value;
}

bool isFault(cu::Result result) {
  // The results after which cuda.h says that the context or the process is lost, and the uncorrectable errors
  // of memory and NVLink.
  constexpr std::array kSticky{214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  return std::ranges::find(kSticky, result) != kSticky.end();
}

Error driverError(const char* call, cu::Result result) {
  const std::string message = std::string(call) + " failed with " + describe(driver(), result);
  if (isFault(result)) {
    return {"DEVICE_FAULT", message + ". A kernel faulted, and only a new process can use the device again"};
  }
  if (result == cu::kOutOfMemory) return {"OUT_OF_MEMORY", message};
  return {result == cu::kNotSupported ? "UNSUPPORTED" : "CUDA_ERROR", message};
}

Error missingCall(const char* call, int since) {
  return {"UNSUPPORTED", std::string("The driver lacks ") + call + ", which needs CUDA " +
                             versionName(since) + ". Update the NVIDIA driver"};
}

}  // namespace execplace
