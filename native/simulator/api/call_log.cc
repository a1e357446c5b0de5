#include "simulator/api/call_log.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace execplace::simulator {
namespace {

struct CallRecord {
  long long calls = 0;
  std::map<long long, Result> failures;  // planned failures, by the index of the call
};

struct CallLog {
  CallRecord& operator[](std::string_view function) {
    const auto entry = records.find(function);
    return entry != records.end() ? entry->second : records[std::string(function)];
  }

  std::mutex mutex;
  std::map<std::string, CallRecord, std::less<>> records;
};

// Never destroyed: exit handlers may still call the driver.
CallLog& callLog() {
  static auto* const instance = new CallLog;
  return *instance;
}

}  // namespace

std::string_view plainName(std::string_view symbol) { return symbol.substr(0, symbol.find('_')); }

Result logCall(std::string_view function) {
  const std::lock_guard lock(callLog().mutex);
  CallRecord& record = callLog()[function];
  const auto failure = record.failures.extract(record.calls++);
  return failure ? failure.mapped() : kSuccess;
}

void planFailure(std::string_view function, int skip, Result result) {
  const std::lock_guard lock(callLog().mutex);
  CallRecord& record = callLog()[function];
  record.failures[record.calls + std::max(skip, 0)] = result;
}

long long callsOf(std::string_view function) {
  const std::lock_guard lock(callLog().mutex);
  return callLog()[function].calls;
}

}  // namespace execplace::simulator
