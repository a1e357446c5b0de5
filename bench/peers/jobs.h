// The jobs of harness/protocol.ts, in the form that encoding.ts writes.
#pragma once

#include <array>
#include <cstddef>
#include <istream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

constexpr unsigned kBufferWords = 32;
constexpr std::size_t kBufferBytes = kBufferWords * sizeof(unsigned);

struct Task {
  unsigned salt = 0;
  unsigned keep = 0;  // 1 for read-write access to the output, 0 for write-only.
  unsigned output = 0;
  unsigned input_count = 0;
  std::array<unsigned, 3> inputs{};
};

struct Loop {
  // The task that is submitted after `index` others.
  Task At(std::size_t index) const {
    Task task = tasks[index % tasks.size()];
    task.salt += drift * static_cast<unsigned>(index);
    return task;
  }

  std::size_t round_tasks = 0;
  std::size_t wait_tasks = 0;
  unsigned drift = 0;
  bool slow = false;  // Whether the kernel is mix_slowly.
  unsigned grid = 0;
  unsigned block = 0;
  std::size_t buffer_count = 0;
  std::vector<unsigned> initial;  // The buffers' first contents, end to end.
  std::vector<Task> tasks;
};

struct Heat {
  int size = 0;
  double wavenumber = 0;
  std::size_t round_steps = 0;
  unsigned block_width = 0;
  unsigned block_height = 0;
};

struct Transfers {
  std::string memory;
  std::size_t bytes = 0;
};

struct Cholesky {
  int size = 0;
  int tile = 0;
  bool prioritized = false;
};

struct Vectors {
  std::string operation;
  unsigned length = 0;
  unsigned x_period = 0;
  unsigned y_period = 0;
  float factor = 0;
  std::size_t round_calls = 0;
  unsigned grid = 0;
  unsigned block = 0;
};

struct Poisson {
  unsigned size = 0;
  unsigned period = 0;
  unsigned round_iterations = 0;
  unsigned check_iterations = 0;
  unsigned grid = 0;
  unsigned block = 0;
};

struct Job {
  std::string contender;
  std::string name;
  unsigned rounds = 0;
  std::string kind;  // Names the one of the members below that is filled in.
  Loop loop;
  Heat heat;
  Transfers transfers;
  Cholesky cholesky;
  Vectors vectors;
  Poisson poisson;
};

inline void RequireWellFormed(bool holds) {
  if (!holds) throw std::runtime_error("the input is not a list of jobs");
}

inline void ReadLoop(std::istream& input, Loop& loop) {
  std::size_t task_count = 0;
  input >> loop.round_tasks >> loop.wait_tasks >> loop.drift >> loop.slow >> loop.grid >> loop.block >>
      loop.buffer_count >> task_count;
  RequireWellFormed(task_count > 0 && loop.wait_tasks > 0);
  loop.initial.resize(loop.buffer_count * kBufferWords);
  for (unsigned& word : loop.initial) input >> word;
  loop.tasks.resize(task_count);
  for (Task& task : loop.tasks) {
    input >> task.salt >> task.keep >> task.output >> task.input_count;
    RequireWellFormed(task.output < loop.buffer_count && task.input_count <= task.inputs.size());
    for (unsigned i = 0; i < task.input_count; ++i) {
      input >> task.inputs[i];
      RequireWellFormed(task.inputs[i] < loop.buffer_count);
    }
  }
}

inline std::vector<Job> ReadJobs(std::istream& input) {
  std::vector<Job> jobs;
  for (std::string contender; input >> contender;) {
    Job& job = jobs.emplace_back();
    job.contender = contender;
    input >> job.name >> job.rounds >> job.kind;
    if (job.kind == "loop") {
      ReadLoop(input, job.loop);
    } else if (job.kind == "heat") {
      Heat& heat = job.heat;
      input >> heat.size >> heat.wavenumber >> heat.round_steps >> heat.block_width >> heat.block_height;
    } else if (job.kind == "cholesky") {
      input >> job.cholesky.size >> job.cholesky.tile >> job.cholesky.prioritized;
      RequireWellFormed(job.cholesky.size > 0 && job.cholesky.tile > 0);
    } else if (job.kind == "vectors") {
      Vectors& work = job.vectors;
      input >> work.operation >> work.length >> work.x_period >> work.y_period >> work.factor >>
          work.round_calls >> work.grid >> work.block;
      RequireWellFormed(work.length % 4 == 0 && work.round_calls > 0);
    } else if (job.kind == "poisson") {
      Poisson& work = job.poisson;
      input >> work.size >> work.period >> work.round_iterations >> work.check_iterations >> work.grid >>
          work.block;
      RequireWellFormed(work.size % 2 == 0 && work.check_iterations > 0 && work.check_iterations % 2 == 0);
    } else {
      RequireWellFormed(job.kind == "transfers");
      input >> job.transfers.memory >> job.transfers.bytes;
    }
    RequireWellFormed(!input.fail());
  }
  return jobs;
}

}  // namespace bench
