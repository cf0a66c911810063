add_library(edgeseal_sim STATIC
  ../store/model.cpp channel.cpp client.cpp client_receive.cpp console.cpp damage.cpp delivery_audit.cpp faults.cpp
  gateway.cpp ledger.cpp node.cpp outbox.cpp puppet.cpp random.cpp seeded_run.cpp timeline.cpp worker.cpp world.cpp)
set_target_properties(edgeseal_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
target_compile_options(edgeseal_sim PRIVATE -O2)
target_link_libraries(edgeseal_sim PUBLIC edgeseal_pipeline PRIVATE nlohmann_json::nlohmann_json)
# random.cpp answers these from the seed.
target_link_options(edgeseal_sim PUBLIC LINKER:--wrap=RAND_bytes,--wrap=RAND_priv_bytes)

add_executable(edgeseal-sim main.cpp)
target_link_libraries(edgeseal-sim PRIVATE edgeseal_sim)
add_test(NAME simulator COMMAND edgeseal-sim --seeds 30)

add_executable(edgeseal-sim-test
  audit_test.cpp failures_test.cpp groups_test.cpp limits_test.cpp memory_test.cpp retained_test.cpp
  small_devices_test.cpp writes_test.cpp)
target_link_libraries(edgeseal-sim-test PRIVATE edgeseal_sim GTest::gtest_main)
target_compile_options(edgeseal-sim-test PRIVATE -O0)
set_target_properties(edgeseal-sim-test PROPERTIES UNITY_BUILD ON)
add_test(NAME scenarios COMMAND edgeseal-sim-test)
