// A preemptible graph, which is cut into pieces that each take about one slice. The pieces are launched one
// after another on one stream.
//
// At first each node is a piece, so the first launches show how long each takes. Then the graph is cut anew
// on another thread, and again whenever a review finds the pieces too short or too long. Making and
// destroying it need its context current.
#pragma once

#include <future>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lanes/executable.h"
#include "lanes/slicer.h"

namespace execplace {

class CutGraph {
 public:
  // `context` is that of the streams on which it will be launched.
  CutGraph(std::span<const GraphNode> nodes, const Context& context);

  // Returns false while some pieces have yet to be issued. A launch must be wholly issued before the next
  // begins.
  bool launch(Slicer& slicer, uint32_t* arguments);

 private:
  // What one piece may span: a run of our own nodes, or the nodes of one captured body.
  struct Section {
    size_t firstNode;
    std::optional<OrderedGraph> captured;
    std::vector<double> micros;  // for each of its nodes, as of the latest review
  };

  struct Piece {
    size_t section;
    size_t first;  // among its section's nodes
    size_t end;
    uint32_t steps;
    std::shared_ptr<Cost> cost;              // of one step
    std::unique_ptr<Executable> executable;  // null for a lone kernel, which is launched directly
  };

  using Pieces = std::vector<Piece>;

  const GraphNode* loneKernelOf(const Piece& piece) const;
  Pieces plan() const;
  Pieces build(Pieces pieces) const;
  void review();
  void takeNewCut();

  std::span<const GraphNode> nodes_;
  const Context& context_;
  std::vector<Section> sections_;
  Pieces pieces_;
  Pieces retired_;  // destroying a graph may wait for the device, so the lane leaves it to the next cut
  uint64_t launches_ = 0;
  bool isLaunching_ = false;
  std::future<Pieces> newCut_;  // declared last, since its destructor waits for the thread
};

}  // namespace execplace
