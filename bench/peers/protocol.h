// A peer's side of harness/protocol.ts: its command line and its samples.
#pragma once

#include <chrono>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

struct Request {
  std::string section;
  unsigned rounds = 0;
  std::vector<std::string> operands;
};

template <typename Work>
double Seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Flushes, so that the samples so far survive a later abort.
inline void PrintSample(const std::string& name, const std::vector<double>& seconds,
                        const std::vector<unsigned>& buffers = {}) {
  std::printf("{\"name\":\"%s\",\"seconds\":[", name.c_str());
  for (std::size_t i = 0; i < seconds.size(); ++i) std::printf("%s%.9f", i ? "," : "", seconds[i]);
  std::printf("],\"buffers\":[");
  for (std::size_t i = 0; i < buffers.size(); ++i) std::printf("%s%u", i ? "," : "", buffers[i]);
  std::printf("]}\n");
  std::fflush(stdout);
}

// Returns the process's exit status.
inline int Serve(int argc, char** argv, void (*serve)(const Request&)) {
  try {
    if (argc < 4) throw std::runtime_error("expected SECTION ROUNDS OPERAND...");
    serve({argv[1], static_cast<unsigned>(std::stoul(argv[2])), {argv + 3, argv + argc}});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace bench
