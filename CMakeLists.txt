cmake_minimum_required(VERSION 3.18)
project(execplace CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/Release)

# The files are small and share their headers, so one translation unit for each library builds several times faster.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(Threads REQUIRED)
add_compile_options(-Wall -Wextra "SHELL:-include \"${PROJECT_SOURCE_DIR}/native/symbol_versions.h\"")
include_directories(native)

# Node.js unloads an addon when the last Worker that uses it ends, and our threads may outlive that Worker.
add_link_options(-Wl,-z,nodelete)

add_subdirectory(native/host)
add_subdirectory(native/simulator)
add_subdirectory(native/addon)
