#include "lanes/cut_graph.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "driver/capture.h"
#include "lanes/operations.h"
#include "threads/exit_gate.h"

namespace execplace {
namespace {

// The cut is reviewed after this many launches, and again at each power of two.
constexpr uint64_t kFirstReview = 4;

// A new cut must save this share of the pieces, or divide a piece that takes this many slices.
constexpr double kLeastSaving = 0.15;
constexpr double kTooLong = 1.75;

}  // namespace

CutGraph::CutGraph(std::span<const GraphNode> nodes, const Context& context)
    : nodes_(nodes), context_(context) {
  for (size_t index = 0; index < nodes.size(); ++index) {
    const GraphNode& node = nodes[index];
    if (node.opcode == Opcode::kEmbed && OrderedGraph::isSupported()) {
      OrderedGraph captured(static_cast<const Capture*>(node.code)->graph());
      std::vector<double> micros(captured.size(), sliceMicros);
      sections_.push_back({index, std::move(captured), std::move(micros)});
      continue;
    }
    if (sections_.empty() || sections_.back().captured) sections_.push_back({index, std::nullopt, {}});
    const uint32_t steps = node.opcode == Opcode::kLaunch ? node.config.stepsOf(node.operands.data()) : 1;
    sections_.back().micros.push_back(steps * sliceMicros);
  }
  pieces_ = build(plan());
}

// A kernel that is launched directly runs on the stream's SMs, so it must be of the stream's context.
const GraphNode* CutGraph::loneKernelOf(const Piece& piece) const {
  const Section& section = sections_[piece.section];
  if (section.captured || piece.end - piece.first > 1) return nullptr;
  const GraphNode& node = nodes_[section.firstNode + piece.first];
  return node.opcode == Opcode::kLaunch && node.context == &context_ ? &node : nullptr;
}

// Chooses the pieces by the nodes' times. It makes no driver call.
CutGraph::Pieces CutGraph::plan() const {
  Pieces pieces;
  for (size_t section = 0; section < sections_.size(); ++section) {
    const std::vector<double>& micros = sections_[section].micros;
    for (size_t end = 0; end < micros.size();) {
      const size_t first = end;
      double sum = 0;
      while (end < micros.size() && joinsSlice(sum, micros[end])) sum += micros[end++];
      Piece& piece = pieces.emplace_back(Piece{section, first, end, 1, nullptr, nullptr});
      if (const GraphNode* kernel = loneKernelOf(piece))
        piece.steps = kernel->config.stepsOf(kernel->operands.data());
      piece.cost = std::make_shared<Cost>(Cost{sum / piece.steps});
    }
  }
  return pieces;
}

CutGraph::Pieces CutGraph::build(Pieces pieces) const {
  for (auto next = pieces.begin(); next != pieces.end();) {
    const size_t index = next->section;
    if (const Section& section = sections_[index]; section.captured) {
      std::vector<size_t> bounds{0};
      for (auto piece = next; piece != pieces.end() && piece->section == index; ++piece)
        bounds.push_back(piece->end);
      section.captured->divide(bounds, [&](OwnedGraph graph) {
        next++->executable = std::make_unique<Executable>(std::move(graph));
      });
    } else if (Piece& piece = *next++; !loneKernelOf(piece)) {
      const size_t first = section.firstNode + piece.first;
      piece.executable =
          std::make_unique<Executable>(nodes_.subspan(first, piece.end - piece.first), first, false);
    }
  }
  return pieces;
}

bool CutGraph::launch(Slicer& slicer, uint32_t* arguments) {
  // The slicer counts a launch's pieces, so the cut may change only before the first.
  if (slicer.isAtNewWork() && !std::exchange(isLaunching_, true)) {
    takeNewCut();
    if (launches_ >= kFirstReview && std::has_single_bit(launches_) && !newCut_.valid()) review();
    ++launches_;
  }
  for (const Piece& piece : pieces_) {
    const auto launchPiece = [&](uint64_t, uint64_t) {
      piece.executable->launch(slicer.stream(), arguments);
      return true;
    };
    const GraphNode* kernel = loneKernelOf(piece);
    const bool isOut =
        kernel ? issueLaunch(kernel->config, arguments ? arguments + kernel->offset : kernel->operands.data(),
                             slicer, piece.cost)
               : slicer.issue(piece.cost, 1, launchPiece);
    if (!isOut) return false;
  }
  isLaunching_ = false;
  return true;
}

void CutGraph::review() {
  bool hasLongPiece = false;
  for (const Piece& piece : pieces_) {
    const auto nodes =
        std::span(sections_[piece.section].micros).subspan(piece.first, piece.end - piece.first);
    const double measured = piece.cost->micros * piece.steps;
    const double expected = std::reduce(nodes.begin(), nodes.end());
    for (double& micros : nodes) micros *= measured / expected;
    hasLongPiece |= nodes.size() > 1 && measured > kTooLong * sliceMicros;
  }
  Pieces planned = plan();
  const double saving = 1 - static_cast<double>(planned.size()) / static_cast<double>(pieces_.size());
  if (pieces_.empty() || (saving < kLeastSaving && !hasLongPiece)) return;

  newCut_ = std::async(std::launch::async, [this, planned = std::move(planned)]() mutable {
    const ExitGate gate;
    const Activation active(context_.primaryOrSelf());
    const CaptureExemption exemption;
    retired_.clear();
    return build(std::move(planned));
  });
}

void CutGraph::takeNewCut() {
  if (!newCut_.valid() || newCut_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  try {
    retired_ = std::exchange(pieces_, newCut_.get());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the old cut still gives the right results
  }
}

}  // namespace execplace
