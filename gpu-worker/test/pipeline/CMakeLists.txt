add_executable(edgeseal-pipeline-test
  control_test.cpp crypto_test.cpp key_ring_test.cpp names_test.cpp redis_test.cpp roles_test.cpp streams_test.cpp
  topics_test.cpp views_test.cpp)
target_link_libraries(edgeseal-pipeline-test PRIVATE edgeseal_pipeline GTest::gtest_main nlohmann_json::nlohmann_json)
target_compile_options(edgeseal-pipeline-test PRIVATE -O0)
target_compile_definitions(edgeseal-pipeline-test PRIVATE VECTORS_DIR="${PROTO_DIR}/vectors")
set_target_properties(edgeseal-pipeline-test PROPERTIES UNITY_BUILD ON)
add_test(NAME pipeline COMMAND edgeseal-pipeline-test)
