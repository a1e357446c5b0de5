#include "simulator/api/entry.h"

namespace execplace::simulator {

Result resultOfException(std::string_view function) noexcept {
  try {
    throw;
  } catch (const DriverError& error) {
    return error.result;
  } catch (const Misuse& misuse) {
    reportViolation(misuse.kind, std::string(function) + ' ' + misuse.detail);
    return misuse.result;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::exception& error) {
    printNotice(std::string(function) + " failed: " + error.what());
    return kUnknown;
  }
}

}  // namespace execplace::simulator
