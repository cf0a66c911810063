add_executable(edgeseal-bench
  cases.cpp ctr.cpp ctr_peers.cpp main.cpp measure.cpp peer_ipsec_mb.cpp peer_openssl.cpp peer_sodium.cpp
  phases.cpp plain.cpp run.cpp subjects.cpp timing.cpp)
target_include_directories(edgeseal-bench PRIVATE ${PROJECT_SOURCE_DIR}/native/src)
target_link_libraries(edgeseal-bench PRIVATE edgeseal_engine CLI11::CLI11 OpenSSL::Crypto)
if(NOT EDGESEAL_TESTS)
  set_target_properties(edgeseal-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
set_source_files_properties(main.cpp run.cpp PROPERTIES COMPILE_OPTIONS -O0)

# A peer is only there to be measured against: without it, its rows are reported as missing.
function(add_peer name header library source)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    target_include_directories(edgeseal-bench SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_link_libraries(edgeseal-bench PRIVATE ${${name}_LIBRARY})
    set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS HAVE_${name})
  endif()
endfunction()

# Debian's libsodium is too old for AEGIS, so the set-up puts conda-forge's among its programs. The build takes
# a copy, because that prefix also has an OpenSSL and a libgcc that must not displace the system's.
file(GLOB newer_sodium ${EDGESEAL_PROGRAMS_PREFIX}/lib/libsodium.so*)
if(EDGESEAL_PROGRAMS_PREFIX AND newer_sodium)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/sodium)
  set(headers ${EDGESEAL_PROGRAMS_PREFIX}/include)
  file(COPY ${newer_sodium} ${headers}/sodium.h ${headers}/sodium DESTINATION ${copy})
  set(SODIUM_INCLUDE_DIR ${copy})
  set(SODIUM_LIBRARY ${copy}/libsodium.so)
endif()
add_peer(SODIUM sodium.h sodium peer_sodium.cpp)
add_peer(IPSEC_MB intel-ipsec-mb.h IPSec_MB peer_ipsec_mb.cpp)
add_peer(CRYPTOPP cryptopp/lea.h cryptopp ctr_peers.cpp)
