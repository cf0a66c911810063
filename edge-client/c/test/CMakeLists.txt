# core.test.ts runs these. They use the core's own protobuf helpers, and so its private headers.
add_library(edgeseal_client_rig STATIC flash.c rig.c toy_crypto.c worker.c)
target_include_directories(edgeseal_client_rig PUBLIC ../src ${generated})
target_link_libraries(edgeseal_client_rig PUBLIC edgeseal_client)

# A library, so that a test can link it with a copy of one of the core's files that has a planted bug.
add_library(edgeseal_client_power STATIC power.c)
target_link_libraries(edgeseal_client_power PUBLIC edgeseal_client_rig)

add_executable(edgeseal-client-cases cases.c access_cases.c link_cases.c outbox_cases.c storage_cases.c
                                     subscription_cases.c)
target_link_libraries(edgeseal-client-cases PRIVATE edgeseal_client_rig edgeseal_host)
