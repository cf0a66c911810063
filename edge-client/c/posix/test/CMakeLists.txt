# Builds the client as a user does, to be installed, and again under the sanitizers for the test programs.
cmake_minimum_required(VERSION 3.22)
project(edgeseal_posix_tests LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The other suites, and the ciphers' vector paths, would take most of the build's time.
set(EDGESEAL_SUITES estate ascon CACHE STRING "")
set(CMAKE_SYSTEM_PROCESSOR any)
add_compile_options(-Wall -Wextra)
add_subdirectory(../.. client)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(sanitized STATIC)
target_compile_options(sanitized PUBLIC -g ${sanitizers})
target_link_options(sanitized PUBLIC ${sanitizers})
target_link_libraries(sanitized PUBLIC edgeseal_cipher PkgConfig::edgeseal_posix_libraries pthread)
foreach(part edgeseal_client edgeseal_host edgeseal_posix)
  get_target_property(folder ${part} SOURCE_DIR)
  get_target_property(sources ${part} SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
  target_sources(sanitized PRIVATE ${sources})
  target_include_directories(sanitized PUBLIC $<TARGET_PROPERTY:${part},INCLUDE_DIRECTORIES>)
endforeach()

add_executable(driver ../../../../e2e/conformance/drivers/c.c)
target_link_libraries(driver sanitized)
add_executable(scenarios scenarios.c)
target_link_libraries(scenarios sanitized -Wl,--wrap=getaddrinfo)
