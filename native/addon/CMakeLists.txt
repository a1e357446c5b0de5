add_library(execplace MODULE
  addon.cc graphs.cc kernels.cc lanes.cc mailbox.cc memory.cc places.cc
  ../driver/context.cc ../driver/driver.cc ../driver/function.cc ../driver/nvrtc.cc ../driver/partition.cc
  ../driver/slab.cc
  ../lanes/feeder.cc ../lanes/graph.cc ../lanes/lane.cc ../lanes/timeline.cc
  ../threads/janitor.cc)
set_target_properties(execplace PROPERTIES PREFIX "" SUFFIX ".node")

# cmake-js names the Node-API and node-addon-api headers in CMAKE_JS_INC.
target_include_directories(execplace SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(execplace PRIVATE
  NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_DISABLE_DEPRECATED NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(execplace PRIVATE execplace_host)
