// What a kernel can tell the graph that it runs in.
#pragma once

#include "threads.h"

namespace execplace::image {

// NVRTC has no declaration of this function, so here too a source must bring its own.
[[gnu::used]] void setCondition(Word handle, unsigned value) __asm__("cudaGraphSetConditional");
void setCondition(Word handle, unsigned value) {
  currentBlock->services.setCondition(currentBlock->services.runner, handle, value);
}

}  // namespace execplace::image
