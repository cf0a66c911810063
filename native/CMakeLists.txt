# This folder also builds by itself, as the C library.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(edgeseal_cipher LANGUAGES C)
  set(CMAKE_C_STANDARD 11)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_compile_options(-Wall -Wextra)
  set(EDGESEAL_BINDINGS OFF CACHE BOOL "")
  enable_testing()
endif()

option(EDGESEAL_BINDINGS "Build the WebAssembly modules and the Node addon" ON)
set(EDGESEAL_SUITES "" CACHE STRING "The suites or families in the C library; empty for all")

set(native_dir ${CMAKE_CURRENT_SOURCE_DIR})
set(generated ${CMAKE_BINARY_DIR}/generated/native)

include(cmake/suites.cmake)
select_suites(library ${generated} ${EDGESEAL_SUITES})

include(cmake/core.cmake)
# Optimised in every build type: es_wipe_stack is sized for optimised frames.
add_cipher_library(edgeseal_cipher -O2 -fvisibility=hidden)
include(cmake/install.cmake)

if(EDGESEAL_BINDINGS)
  include(cmake/bindings.cmake)
endif()
if(EDGESEAL_TESTS)
  add_subdirectory(test)
endif()
