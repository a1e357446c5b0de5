// The driver calls of launches, copies and fills. Each goes through the stream's slicer, and returns false
// while some of its work has yet to be issued.
#pragma once

#include "lanes/command.h"
#include "lanes/copy_pacer.h"
#include "lanes/slicer.h"

namespace execplace {

// A divisible kernel is launched in runs of its steps. `cost` is that of one step, or null to use the lane's.
bool issueLaunch(const LaunchConfig& kernel, uint32_t* arguments, Slicer& slicer,
                 const std::shared_ptr<Cost>& cost = nullptr);

// With no pacer, the copy is one that a graph's launch needs, within the device's own memory or to its
// host's.
bool issueCopy(const CopyPacer::Copy& copy, Slicer& slicer, CopyPacer* pacer);

bool issueFill(Command fill, Slicer& slicer);

}  // namespace execplace
