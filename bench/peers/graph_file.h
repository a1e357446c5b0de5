// Reads the format that graphs/file.ts writes.
#pragma once

#include <array>
#include <cstddef>
#include <fstream>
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

struct Graph {
  std::string name;
  std::size_t buffer_count = 0;
  std::vector<unsigned> initial;  // The buffers' first contents, end to end.
  std::vector<Task> tasks;
};

inline Graph ReadGraph(const std::string& path) {
  std::ifstream file(path);
  const auto require = [&](bool holds) {
    if (!holds || !file) throw std::runtime_error(path + " is not a graph file");
  };

  Graph graph;
  std::size_t task_count = 0;
  file >> graph.name >> graph.buffer_count >> task_count;
  require(task_count > 0);
  graph.initial.resize(graph.buffer_count * kBufferWords);
  for (unsigned& word : graph.initial) file >> word;
  graph.tasks.resize(task_count);
  for (Task& task : graph.tasks) {
    file >> task.salt >> task.keep >> task.output >> task.input_count;
    require(task.output < graph.buffer_count && task.input_count <= task.inputs.size());
    for (unsigned i = 0; i < task.input_count; ++i) {
      file >> task.inputs[i];
      require(task.inputs[i] < graph.buffer_count);
    }
  }
  return graph;
}

}  // namespace bench
