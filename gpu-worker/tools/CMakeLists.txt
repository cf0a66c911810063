add_executable(edgeseal-crypt crypt.cpp)
target_link_libraries(edgeseal-crypt PRIVATE edgeseal_engine CLI11::CLI11 nlohmann_json::nlohmann_json)
# The work is in the engine; optimising these headers would only slow the first build.
target_compile_options(edgeseal-crypt PRIVATE -O1)
