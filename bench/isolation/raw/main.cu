// One trial of bench/isolation with CUDA alone: in raw green contexts, or on a high-priority stream. The
// urgent requests and the neighbour each have a thread, and a third stamps the arrivals.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "neighbours.h"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto kWarmUp = std::chrono::milliseconds(200);
constexpr unsigned kWarmUpRequests = 50;

class Arrivals {
 public:
  Arrivals(unsigned count, double mean_gap_seconds, const std::function<void()>& after_last)
      : stamper_(std::async(std::launch::async, [=] {
          Stamp(count, mean_gap_seconds);
          after_last();
        })) {}

  std::optional<Clock::time_point> Take(bool may_sleep) {
    std::unique_lock lock(mutex_);
    if (may_sleep) arrived_.wait(lock, [this] { return !stamps_.empty(); });
    if (stamps_.empty()) return std::nullopt;
    const auto stamp = stamps_.front();
    stamps_.pop_front();
    return stamp;
  }

 private:
  void Stamp(unsigned count, double mean_gap_seconds) {
    std::minstd_rand random(1);
    std::exponential_distribution gap(1 / mean_gap_seconds);
    auto due = Clock::now();
    for (unsigned i = 0; i < count; ++i) {
      due += std::chrono::duration_cast<Clock::duration>(Seconds(gap(random)));
      std::this_thread::sleep_until(due);
      {
        const std::lock_guard lock(mutex_);
        stamps_.push_back(Clock::now());
      }
      arrived_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Clock::time_point> stamps_;
  std::future<void> stamper_;
};

// A request goes out as it arrives, whether or not the earlier ones are over.
class Urgent {
 public:
  Urgent(const Settings& settings, Share share)
      : kind_(settings.Text("request.kind")),
        bytes_(settings.Number("request.bytes")),
        reply_bytes_(settings.Number("request.replyBytes")),
        blocks_(settings.Number("request.blocks")),
        threads_(settings.Number("request.threads")),
        nanoseconds_(settings.Number("request.nanoseconds")),
        mean_gap_seconds_(settings.Number("meanGapMicroseconds") * 1e-6),
        stream_(share.NewStream()),
        words_(DeviceZeros(bytes_)),
        input_(PinnedWords(bytes_, kInput)),
        reply_(PinnedWords(bytes_, 0)) {}

  // Gives each request's seconds from its arrival. The neighbour is stopped at the last arrival, since it may
  // starve the requests for as long as it runs.
  std::vector<double> Serve(unsigned count, const std::function<void()>& after_last) {
    std::deque<std::pair<Clock::time_point, cudaEvent_t>> in_flight;
    std::vector<cudaEvent_t> events(count);
    for (cudaEvent_t& event : events) event = NewEvent();
    std::vector<double> seconds;
    for (Arrivals arrivals(count, mean_gap_seconds_, after_last); seconds.size() < count;) {
      if (const auto stamp = arrivals.Take(in_flight.empty())) {
        const cudaEvent_t event = events[seconds.size() + in_flight.size()];
        Send();
        CHECK(cudaEventRecord(event, stream_));
        in_flight.emplace_back(*stamp, event);
      }
      const cudaError_t state = cudaEventQuery(in_flight.front().second);
      if (state == cudaErrorNotReady) continue;
      CHECK(state);
      seconds.push_back(Seconds(Clock::now() - in_flight.front().first).count());
      in_flight.pop_front();
    }
    served_ += count;
    return seconds;
  }

  void Verify() const {
    Require(kind_ == "copies" ? *reply_ == kInput + 1 : FirstOf(words_) == served_,
            "the urgent count is wrong");
  }

 private:
  static constexpr unsigned kInput = 41;

  void Send() {
    if (kind_ == "copies") CHECK(cudaMemcpyAsync(words_, input_, bytes_, cudaMemcpyDefault, stream_));
    if (kind_ == "sweep")
      sweep<<<blocks_, threads_, 0, stream_>>>(bytes_ / 32, reinterpret_cast<uint4*>(words_));
    if (kind_ != "sweep") spin<<<blocks_, threads_, 0, stream_>>>(nanoseconds_, words_, nullptr);
    if (kind_ == "copies") CHECK(cudaMemcpyAsync(reply_, words_, reply_bytes_, cudaMemcpyDefault, stream_));
  }

  std::string kind_;
  unsigned bytes_, reply_bytes_, blocks_, threads_, nanoseconds_;
  double mean_gap_seconds_;
  cudaStream_t stream_;
  unsigned *words_, *input_, *reply_;
  unsigned served_ = 0;
};

std::function<bool()> After(std::chrono::milliseconds duration) {
  return [end = Clock::now() + duration] { return Clock::now() > end; };
}

double TasksPerSecond(Neighbour& neighbour, const std::function<bool()>& is_over) {
  const auto start = Clock::now();
  const std::size_t tasks = neighbour.RunUntil(is_over);
  return static_cast<double>(tasks) / Seconds(Clock::now() - start).count();
}

void Print(double tasks_per_second, const std::vector<double>& seconds) {
  std::printf("{\"tasksPerSecond\":%.9g,\"seconds\":[", tasks_per_second);
  for (std::size_t i = 0; i < seconds.size(); ++i) std::printf(i > 0 ? ",%.9g" : "%.9g", seconds[i]);
  std::printf("]}\n");
}

void RunAlone(const Settings& settings, Share share) {
  Neighbour neighbour(settings, share);
  neighbour.RunUntil(After(kWarmUp));
  const std::chrono::milliseconds duration(settings.Number("aloneMs"));
  const double tasks_per_second = TasksPerSecond(neighbour, After(duration));
  neighbour.Verify();
  Print(tasks_per_second, {});
}

void RunTrial(const Settings& settings) {
  const Shares shares = Divide(settings.Number("urgentSms"));
  if (settings.Number("requests") == 0) return RunAlone(settings, shares.bulk);
  Urgent urgent(settings, shares.urgent);
  urgent.Serve(kWarmUpRequests, [] {});

  std::optional<Neighbour> neighbour;
  std::atomic<bool> is_over{false};
  std::future<double> rate;
  if (settings.Text("neighbour.kind") != "none") {
    neighbour.emplace(settings, shares.bulk);
    neighbour->RunUntil(After(kWarmUp));
    rate = std::async(std::launch::async,
                      [&] { return TasksPerSecond(*neighbour, [&] { return is_over.load(); }); });
  }
  const std::vector<double> seconds = urgent.Serve(settings.Number("requests"), [&] { is_over = true; });
  const double tasks_per_second = neighbour ? rate.get() : 0;
  urgent.Verify();
  if (neighbour) neighbour->Verify();
  Print(tasks_per_second, seconds);
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    bench::RunTrial(bench::Settings(count, arguments));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
