file(GLOB_RECURSE prelude CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/prelude prelude/*)

# Embedding at configure time lets clang-tidy run on a tree that has not been built.
set(PRELUDE_FILES "")
function(embed name text)
  set(PRELUDE_FILES "${PRELUDE_FILES}{\"${name}\", R\"prelude(${text})prelude\"},\n" PARENT_SCOPE)
endfunction()
foreach(name IN LISTS prelude)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude/${name})
  file(READ prelude/${name} text)
  embed(${name} "${text}")
endforeach()

# Every kernel has all that device code can use of these headers.
foreach(name cuda_runtime_api.h device_launch_parameters.h vector_functions.h vector_types.h)
  embed(cuda/${name} "")
endforeach()
foreach(name assert.h initializer_list iostream new stdbool.h)
  embed(standard/${name} "")
endforeach()

# The C headers put their names in `std` too, so they serve for C++'s.
foreach(name assert float inttypes limits math stddef stdint stdio stdlib string)
  embed(standard/c${name} "#include \"${name}.h\"")
endforeach()
configure_file(compile/prelude_files.inc.in prelude_files.inc @ONLY)

add_library(execplace_host STATIC
  ../cache/disk_cache.cc
  compile/build.cc
  compile/build_folder.cc
  compile/compiler.cc
  compile/contents.cc
  compile/gpu_only.cc
  compile/options.cc
  compile/rewrite.cc
  compile/tokens.cc
  run/block_runner.cc
  run/fiber.cc
  run/kernel.cc
  run/module.cc
  run/shared_object.cc
  run/workspace.cc)
target_include_directories(execplace_host PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(execplace_host PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Sanitizers cannot follow frames that are copied off their stack and back, or abandoned by a trap.
set_source_files_properties(run/block_runner.cc run/fiber.cc
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
