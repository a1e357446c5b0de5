// Building CUDA graphs, and capturing bodies for them. Lanes launch them.
#include "addon/bridge.h"
#include "driver/capture.h"
#include "driver/stream.h"
#include "lanes/graph.h"

namespace execplace {
namespace {

Napi::Value buildGraph(Arguments arguments) {
  const std::string name = arguments[2].As<Napi::String>();
  const auto shape = name == "cut"    ? Graph::Shape::kCut
                     : name == "loop" ? Graph::Shape::kLoop
                                      : Graph::Shape::kWhole;
  auto graph = std::make_shared<Graph>(wordsOf(arguments[0]), unwrapAll(arguments[1]), shape);
  auto info = Napi::Object::New(arguments.Env());
  info["id"] = numberOf(graph.get());
  info["handle"] = wrap(arguments.Env(), std::move(graph));
  return info;
}

Napi::Value graphState(Arguments arguments) {
  constexpr std::array kNames{"building", "built", "failed"};
  return Napi::String::New(arguments.Env(),
                           kNames[static_cast<size_t>(unwrap<Graph>(arguments[0])->state())]);
}

Napi::Value awaitGraph(Arguments arguments) {
  return inBackground(arguments.Env(), [graph = unwrap<Graph>(arguments[0])] { graph->awaitBuild(); });
}

Napi::Value capture(Arguments arguments) {
  const auto stream = unwrap<Stream>(arguments[0]);
  const auto enqueue = [&] { arguments[1].As<Napi::Function>().Call({}); };
  return wrap(arguments.Env(), std::make_shared<Capture>(stream->handle(), enqueue));
}

}  // namespace

void defineGraphs(Napi::Object exports) {
  define(exports, "buildGraph", buildGraph);
  define(exports, "graphState", graphState);
  define(exports, "awaitGraph", awaitGraph);
  define(exports, "capture", capture);
}

}  // namespace execplace
