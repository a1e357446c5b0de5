// A peer's side of harness/protocol.ts: it takes jobs, times their rounds and prints samples.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "jobs.h"

namespace bench {

template <typename Work>
double Seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// `submit` is told how many calls came before it, in all rounds.
template <typename Submit, typename Wait>
std::vector<double> TimeRounds(unsigned rounds, std::size_t round_calls, std::size_t wait_calls,
                               Submit&& submit, Wait&& wait) {
  std::vector<double> seconds;
  std::size_t index = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    seconds.push_back(Seconds([&] {
      for (std::size_t done = 0; done < round_calls; done += wait_calls) {
        for (std::size_t i = 0; i < wait_calls; ++i) submit(index++);
        wait();
      }
    }));
  }
  return seconds;
}

// For a graph that holds all of the loop's tasks: a round launches it as often as it takes, and waits once.
template <typename Launch, typename Wait>
std::vector<double> TimeGraphLaunches(const Job& job, Launch&& launch, Wait&& wait) {
  const std::size_t launches = job.loop.round_tasks / job.loop.tasks.size();
  return TimeRounds(job.rounds, launches, launches, [&](std::size_t) { launch(); }, wait);
}

// Seventeen digits hold any double. JSON has no NaN.
template <typename Number>
void PrintList(const char* key, const std::vector<Number>& numbers) {
  std::printf(",\"%s\":[", key);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const double number = numbers[i];
    if (i > 0) std::printf(",");
    std::isfinite(number) ? std::printf("%.17g", number) : std::printf("null");
  }
  std::printf("]");
}

// Flushes, so that the samples so far survive a later abort.
template <typename Value = unsigned>
void PrintSample(const std::string& contender, const std::string& name, const std::vector<double>& seconds,
                 const std::vector<Value>& values = {}) {
  std::printf("{\"contender\":\"%s\",\"name\":\"%s\"", contender.c_str(), name.c_str());
  PrintList("seconds", seconds);
  PrintList("values", values);
  std::printf("}\n");
  std::fflush(stdout);
}

[[noreturn]] inline void Refuse(const Job& job) {
  throw std::runtime_error("this program has no " + job.contender + " for a " + job.kind + " job");
}

// Returns the process's exit status.
inline int Serve(void (*serve)(const std::vector<Job>&)) {
  try {
    serve(ReadJobs(std::cin));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace bench
