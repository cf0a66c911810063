# The C core and its ciphers as one shared library, which needs nothing of Python's. pip runs this.
cmake_minimum_required(VERSION 3.22)
project(edgeseal_python LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_DISABLE_FIND_PACKAGE_PkgConfig ON) # leaves out the POSIX shell, whatever this machine has
add_subdirectory(../c core EXCLUDE_FROM_ALL)
find_package(Threads REQUIRED)

add_library(edgeseal_python MODULE binding/binding.c binding/events.c)
target_compile_options(edgeseal_python PRIVATE -Wall -Wextra)
target_compile_definitions(edgeseal_python PRIVATE _GNU_SOURCE)
target_link_libraries(edgeseal_python PRIVATE edgeseal_host edgeseal_client Threads::Threads)
set_target_properties(edgeseal_python PROPERTIES OUTPUT_NAME edgeseal SUFFIX .so)
install(TARGETS edgeseal_python DESTINATION edgeseal COMPONENT python)
install(FILES ../../LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
