// Handles last as long as the process, which runs one trial.
#pragma once

#include <stdexcept>

#include "../../peers/check.h"

namespace bench {

inline void Require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// A green context, or else the whole device.
struct Share {
  CUgreenCtx green = nullptr;
  int priority = 0;

  cudaStream_t NewStream() const {
    CUstream stream = nullptr;
    if (green) CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, priority));
    if (!green) CHECK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
    return stream;
  }
};

struct Shares {
  Share urgent;
  Share bulk;
};

inline CUgreenCtx GreenContextOf(CUdevResource sms) {
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CHECK(cuDevResourceGenerateDesc(&description, &sms, 1));
  CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return green;
}

// With no SMs of its own, the urgent side has only its priority.
inline Shares Divide(unsigned urgent_sms) {
  Shares shares;
  CHECK(cudaSetDevice(0));
  CHECK(cudaDeviceGetStreamPriorityRange(nullptr, &shares.urgent.priority));
  if (urgent_sms == 0) return shares;
  CUdevResource all{}, some{}, rest{};
  unsigned groups = 1;
  CHECK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(&some, &groups, &all, &rest, 0, urgent_sms));
  shares.urgent.green = GreenContextOf(some);
  shares.bulk.green = GreenContextOf(rest);
  return shares;
}

inline cudaEvent_t NewEvent() {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

inline unsigned* DeviceZeros(std::size_t bytes) {
  unsigned* words = nullptr;
  CHECK(cudaMalloc(&words, bytes));
  CHECK(cudaMemset(words, 0, bytes));
  CHECK(cudaDeviceSynchronize());
  return words;
}

inline unsigned* PinnedWords(std::size_t bytes, unsigned first) {
  unsigned* words = nullptr;
  CHECK(cudaMallocHost(&words, bytes));
  *words = first;
  return words;
}

inline unsigned FirstOf(const unsigned* words) {
  unsigned first = 0;
  CHECK(cudaMemcpy(&first, words, sizeof first, cudaMemcpyDefault));
  return first;
}

}  // namespace bench
