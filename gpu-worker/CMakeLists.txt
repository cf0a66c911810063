add_subdirectory(src/engine)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_library(HIREDIS hiredis REQUIRED)
find_path(HIREDIS_INCLUDE hiredis/hiredis.h REQUIRED)

# Debian compiles cpp-httplib and describes it by pkg-config; conda-forge has a CMake package.
find_package(httplib CONFIG QUIET)
if(NOT httplib_FOUND)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::HTTPLIB)
endif()

set(GENERATED_DIR ${CMAKE_BINARY_DIR}/generated/worker)
include(contract.cmake)

set(schemas relay status store wire)
list(TRANSFORM schemas REPLACE ".+" "${PROTO_DIR}/edgeseal/v1/\\0.proto" OUTPUT_VARIABLE schema_files)
list(TRANSFORM schemas REPLACE ".+" "${GENERATED_DIR}/edgeseal/v1/\\0.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM schemas REPLACE ".+" "${GENERATED_DIR}/edgeseal/v1/\\0.pb.h" OUTPUT_VARIABLE message_headers)
add_custom_command(
  OUTPUT ${message_sources} ${message_headers}
  COMMAND protobuf::protoc --proto_path=${PROTO_DIR} --cpp_out=${GENERATED_DIR} ${schema_files}
  DEPENDS ${schema_files}
  COMMENT "Generating the protobuf messages")
add_library(edgeseal_messages STATIC ${message_sources})
target_include_directories(edgeseal_messages SYSTEM PUBLIC ${GENERATED_DIR})
target_link_libraries(edgeseal_messages PUBLIC protobuf::libprotobuf-lite)
target_compile_options(edgeseal_messages PRIVATE -O2 -w)

add_library(edgeseal_pipeline STATIC)
# Most of a file's compile time goes on the same library headers, so files are compiled in groups.
function(add_group_of group)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(edgeseal_pipeline PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()
add_group_of(base contract crypto)
add_group_of(ops ops)
add_group_of(redis redis)
add_group_of(store store retained)
add_group_of(clients sessions ingest)
add_group_of(flow delivery core)
set_target_properties(edgeseal_pipeline PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(edgeseal_pipeline PUBLIC src)
target_include_directories(edgeseal_pipeline SYSTEM PRIVATE ${HIREDIS_INCLUDE})
target_compile_options(edgeseal_pipeline PRIVATE -O2)
target_link_libraries(edgeseal_pipeline
  PUBLIC edgeseal_engine edgeseal_messages prometheus-cpp::core
  PRIVATE ${HIREDIS} httplib::httplib nlohmann_json::nlohmann_json OpenSSL::SSL spdlog::spdlog Threads::Threads)

add_executable(edgeseal-worker src/main.cpp src/settings.cpp)
target_link_libraries(edgeseal-worker PRIVATE edgeseal_pipeline CLI11::CLI11)
# As for the engine's options.cpp.
set_source_files_properties(src/settings.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(EDGESEAL_TESTS)
  add_subdirectory(test/store)
  add_subdirectory(test/sim)
  add_subdirectory(test/pipeline)
endif()
