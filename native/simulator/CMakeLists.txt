add_library(execplace_simulator SHARED
  api/call_log.cc
  api/contexts.cc
  api/controls.cc api/coscheduling.cc
  api/devices.cc
  api/entry.cc
  api/events.cc
  api/graphs.cc
  api/green_contexts.cc
  api/launch.cc
  api/libraries.cc
  api/memory.cc
  api/nvrtc.cc
  api/startup.cc
  api/streams.cc
  api/transfers.cc
  edges.cc
  engine/engine.cc
  engine/graph_progress.cc
  engine/kernel_work.cc
  engine/transfer_work.cc
  memory/access_history.cc
  memory/address_space.cc
  memory/confinement.cc
  memory/footprint.cc
  model/captures.cc
  model/context_stacks.cc
  model/graph.cc
  model/image.cc
  model/machine.cc
  settings.cc
  violations.cc
)
target_link_libraries(execplace_simulator PRIVATE execplace_host Threads::Threads)

# -Bsymbolic keeps cuGetProcAddress from handing out the calls of a real driver in the same process.
# -z defs turns a call that cuda_abi.h declares and the simulator lacks into a link error.
target_link_options(execplace_simulator PRIVATE -Wl,-Bsymbolic -Wl,-z,defs)
