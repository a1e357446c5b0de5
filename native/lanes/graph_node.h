// The nodes of a graph, as TypeScript describes them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "driver/context.h"
#include "lanes/command.h"

namespace execplace {

// native/commands.ts explains these.
enum class EdgeKind : uint8_t { kFull, kProgrammatic, kLaunchOrder };

struct GraphNode {
  Opcode opcode = Opcode::kNothing;
  const Context* context = nullptr;
  const void* code = nullptr;  // a Function or a Capture
  std::vector<uint32_t> predecessors;
  EdgeKind lastEdge = EdgeKind::kFull;  // that from its last predecessor
  LaunchConfig config;
  std::span<uint32_t> operands;  // in the description, which nothing changes
  size_t offset = 0;             // of its operands, among those of all the nodes end to end
};

// Each operation in `commands` follows a kNode, which names its context and its code by their indices in
// `resources`. A node comes after its predecessors.
inline std::vector<GraphNode> parseNodes(std::span<uint32_t> commands,
                                         std::span<const std::shared_ptr<void>> resources) {
  std::vector<GraphNode> nodes;
  LaunchConfig config;
  size_t offset = 0;
  for (size_t at = 0; at < commands.size();) {
    Command command(&commands[at]);
    at += command.length();
    if (command.opcode() == Opcode::kSelect) {
      config.read(command);
    } else if (command.opcode() == Opcode::kNode) {
      GraphNode& node = nodes.emplace_back();
      node.context = static_cast<const Context*>(resources[command.word()].get());
      node.code = resources[command.word()].get();
      node.lastEdge = static_cast<EdgeKind>(command.word());
      node.predecessors.assign(command.rest(), commands.data() + at);
    } else {
      GraphNode& node = nodes.back();
      node.opcode = command.opcode();
      node.config = config;
      node.operands = {command.rest(), command.length() - 1};
      node.offset = offset;
      offset += node.operands.size();
    }
  }
  return nodes;
}

}  // namespace execplace
