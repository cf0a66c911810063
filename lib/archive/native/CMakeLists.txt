# The archive's work on each message, and its way to SQLite, as a Node addon.
if(NOT EDGESEAL_BINDINGS)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(archive_libraries REQUIRED IMPORTED_TARGET libzstd sqlite3)
# For its headers alone. The addon uses Node's own OpenSSL, as the gateway's does.
find_package(OpenSSL 3 REQUIRED)
find_path(RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)

# The numbers of the fields that have a column of their own.
set(schema ${PROJECT_SOURCE_DIR}/proto/edgeseal/v1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema}/wire.proto ${schema}/store.proto)
file(READ ${schema}/wire.proto wire)
file(READ ${schema}/store.proto store)
set(text "// Generated from proto/.\n#pragma once\nnamespace edgeseal::archive::field {\n")
foreach(field LogBatch.records Record.sender Record.stream Record.number Record.received_at_ms Record.content
              Record.expires_at_ms Record.age_ms Content.topic Content.payload Content.captured_at_ms Content.retain)
  string(REPLACE "." " {[^}]* " pattern ${field})
  if(NOT "${wire}${store}" MATCHES "message ${pattern} = ([0-9]+);")
    message(FATAL_ERROR "proto/ has no ${field}")
  endif()
  get_filename_component(name ${field} EXT)
  string(SUBSTRING ${name} 1 -1 name)
  string(APPEND text "inline constexpr unsigned ${name} = ${CMAKE_MATCH_1};\n")
endforeach()

# The capture times that are taken for a wrong clock's.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/constants.json)
file(READ ${PROJECT_SOURCE_DIR}/proto/constants.json constants)
string(JSON earliest GET "${constants}" earliestCaptureMs)
string(JSON ahead GET "${constants}" captureAheadMs)
string(APPEND text "}\nnamespace edgeseal::archive {\n"
  "inline constexpr long long kEarliestCaptureMs = ${earliest}, kCaptureAheadMs = ${ahead};\n")
set(generated ${CMAKE_BINARY_DIR}/generated/archive)
file(CONFIGURE OUTPUT ${generated}/contract.hpp CONTENT "${text}}\n" @ONLY)

set(worker ${PROJECT_SOURCE_DIR}/gpu-worker/src)
add_library(edgeseal_archive MODULE
  addon.cpp chunk.cpp compress.cpp message.cpp numbers.cpp pack.cpp select.cpp sqlite.cpp summarize.cpp vault.cpp
  ${worker}/contract/topics.cpp)
set_target_properties(edgeseal_archive PROPERTIES
  OUTPUT_NAME edgeseal-archive PREFIX "" SUFFIX ".node" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  CXX_VISIBILITY_PRESET hidden)
# A thread may be ended while it has work under way, and then has no one to throw to.
target_compile_definitions(edgeseal_archive PRIVATE
  NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
  _GLIBCXX_ASSERTIONS)
target_compile_options(edgeseal_archive PRIVATE -O2 -fstack-protector-strong)
get_target_property(node_includes edgeseal_addon INCLUDE_DIRECTORIES)
list(FILTER node_includes INCLUDE REGEX "/node-[^/]*(/include)?/?$")
target_include_directories(edgeseal_archive PRIVATE ${worker})
target_include_directories(edgeseal_archive SYSTEM PRIVATE
  ${node_includes} ${generated} ${RAPIDJSON_INCLUDE} ${OPENSSL_INCLUDE_DIR})
target_link_libraries(edgeseal_archive PRIVATE PkgConfig::archive_libraries)
if(APPLE)
  target_link_options(edgeseal_archive PRIVATE -undefined dynamic_lookup)
else()
  # The compiler's C++ library may be newer than the one that Node has loaded.
  target_link_options(edgeseal_archive PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
endif()
