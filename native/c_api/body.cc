#include "c_api/body.h"

#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "include/execplace.h"

namespace execplace {
namespace {

class CCallee : public Callee {
 public:
  bool tryCall(BodyCall& bodyCall, const std::shared_ptr<Doorbell>& lane) override {
    const Context& context = bodyCall.stream->context();
    std::string reply;
    {
      const ContextLock::Guard guard =
          context.green() ? context.activationLock.tryAcquire(lane) : ContextLock::noGuard();
      if (context.green() && !guard) return false;
      try {
        const Activation active(context);
        reply = callBody(bodyCall.request, &context, bodyCall.stream->handle());
      } catch (const Error& error) {
        reply = failureReply(error.what());
      }
    }
    bodyCall.reply(std::move(reply));
    return true;
  }
};

}  // namespace

std::string callBody(const std::string& request, const Context* context, cu::Stream stream) {
  std::vector<long long> fields(request.size() / sizeof(long long));
  std::memcpy(fields.data(), request.data(), request.size());
  const long long* next = fields.data();
  const auto take = [&](long long count) { return std::exchange(next, next + count); };

  const auto body = reinterpret_cast<execplace_body>(*take(1));
  execplace_task task{};
  task.version = EXECPLACE_API_VERSION;
  task.user_data = reinterpret_cast<void*>(*take(1));
  task.view_count = static_cast<int>(*take(1));
  task.argument_bytes = *take(1);
  task.arguments = take((task.argument_bytes + 7) / 8);
  std::vector<execplace_view> views(task.view_count);
  for (execplace_view& view : views) {
    view.pointer = reinterpret_cast<void*>(*take(1));
    view.byte_length = *take(1);
    view.dtype = static_cast<int>(*take(1));
    view.rank = static_cast<int>(*take(1));
    view.shape = take(view.rank);
    view.strides = take(view.rank);
  }
  std::array<char, 512> message{};
  task.context = context ? context->handle() : nullptr;
  task.stream = stream;
  task.device = context ? context->device() : -1;
  task.views = views.data();
  task.message = message.data();
  task.message_capacity = message.size() - 1;

  try {
    const int status = body(&task);
    if (status == 0) return {};
    return failureReply("it returned " + std::to_string(status) + (message[0] ? ": " : "") + message.data());
  } catch (const std::exception& error) {
    return failureReply(std::string("it threw ") + error.what());
  } catch (...) {
    return failureReply("it threw a C++ exception");
  }
}

Callee& cCallee() {
  static auto* const instance = new CCallee;
  return *instance;
}

}  // namespace execplace
