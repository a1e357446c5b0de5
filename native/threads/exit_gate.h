#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace execplace {

// Our threads hold an ExitGate whenever they may be inside the driver or NVRTC. Those libraries tear
// themselves down when the process exits, and crash any thread that is still inside, so exit waits for the
// holders.
class ExitGate {
 public:
  // Never returns once the process is exiting.
  ExitGate() {
    ++inside_;
    if (!isClosed_) return;
    --inside_;
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  ~ExitGate() { --inside_; }
  ExitGate(const ExitGate&) = delete;
  ExitGate& operator=(const ExitGate&) = delete;

  static bool isClosed() { return isClosed_; }

  // Keeps further threads out, and waits for those inside to leave. The wait is bounded, since one may be
  // waiting for an endless kernel.
  static void close() {
    if (isClosed_.exchange(true)) return;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (inside_ > 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

 private:
  static inline std::atomic<int> inside_{0};
  static inline std::atomic<bool> isClosed_{false};
};

}  // namespace execplace
