file(GLOB prelude CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/prelude/*.h)

# Embedding at configure time lets clang-tidy run on a tree that has not been built.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude})
set(PRELUDE_FILES "")
foreach(path IN LISTS prelude)
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(APPEND PRELUDE_FILES "{\"${name}\", R\"prelude(${text})prelude\"},\n")
endforeach()
configure_file(compile/prelude_files.inc.in prelude_files.inc @ONLY)

add_library(execplace_host STATIC
  ../cache/disk_cache.cc
  compile/build.cc
  compile/build_folder.cc
  compile/compiler.cc
  compile/gpu_only.cc
  compile/options.cc
  compile/rewrite.cc
  compile/tokens.cc
  run/block_runner.cc
  run/fiber.cc
  run/kernel.cc
  run/shared_object.cc
  run/workspace.cc)
target_include_directories(execplace_host PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(execplace_host PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Sanitizers cannot follow frames that are copied off their stack and back, or abandoned by a trap.
set_source_files_properties(run/block_runner.cc run/fiber.cc
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
