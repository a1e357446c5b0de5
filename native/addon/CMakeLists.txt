add_library(execplace MODULE
  addon.cc c_api.cc event_loop_queue.cc graphs.cc installation.cc kernels.cc lanes.cc memory.cc places.cc
  process.cc python.cc ranges.cc simulator.cc
  ../c_api/api.cc ../c_api/body.cc
  ../cache/included_files.cc
  ../driver/context.cc ../driver/context_lock.cc ../driver/device_clock.cc ../driver/driver.cc
  ../driver/foreign_stream.cc ../driver/function.cc ../driver/memory_type.cc ../driver/nvrtc.cc
  ../driver/ordered_graph.cc ../driver/partition.cc ../driver/peers.cc ../driver/picked_streams.cc ../driver/pinned_ranges.cc
  ../driver/queues.cc ../driver/slab.cc ../driver/stream.cc
  ../lanes/copy_pacer.cc ../lanes/cut_graph.cc ../lanes/demand.cc ../lanes/executable.cc ../lanes/graph.cc
  ../lanes/lane.cc ../lanes/operations.cc ../lanes/slicer.cc ../lanes/stream_issuer.cc ../lanes/stream_timeline.cc
  ../lanes/stream_timer.cc ../lanes/helpers.cc
  ../nvtx/nvtx.cc
  ../python/channel.cc ../python/dlpack.cc ../python/interpreter.cc ../python/rebinding.cc ../python/services.cc
  ../python/shared_object.cc
  ../threads/copy_pool.cc ../threads/host_copy.cc ../threads/process_claim.cc ../threads/release_queue.cc)
set_target_properties(execplace PROPERTIES PREFIX "" SUFFIX ".node")

# cmake-js names the Node-API and node-addon-api headers in CMAKE_JS_INC.
target_include_directories(execplace SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(execplace PRIVATE
  NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_DISABLE_DEPRECATED NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(execplace PRIVATE execplace_host)

# Weak Node-API symbols let a program without Node.js open the addon for its C API, which calls no Node-API
# function. Lazy binding would not do: a function whose address is taken is bound at once.
target_compile_definitions(execplace PRIVATE "NAPI_EXTERN=__attribute__((weak))")
