# Firmware for qemu's mps2-an386, and three programs that are only measured. firmware.ts builds and runs them.
cmake_minimum_required(VERSION 3.22)
project(edgeseal_cortex_m4 LANGUAGES C)
set(MBEDTLS_SOURCE "" CACHE PATH "The source of Mbed TLS 2.28")
set(EDGESEAL_SUITES ascon-aead128 CACHE STRING "The suite")
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections)

function(add_mbedtls name)
  list(TRANSFORM ARGN REPLACE ".+" "${MBEDTLS_SOURCE}/library/\\0.c")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${MBEDTLS_SOURCE}/include ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PUBLIC MBEDTLS_CONFIG_FILE="mbedtls_config.h")
endfunction()
set(primitives bignum chacha20 chachapoly constant_time ecp ecp_curves platform_util poly1305 sha256)
add_mbedtls(mbedcrypto ${primitives})
add_mbedtls(mbedtls_client ${primitives} asn1parse asn1write cipher cipher_wrap ecdh ecdsa md oid pk pk_wrap pkparse
            sha512 ssl_ciphersuites ssl_cli ssl_msg ssl_tls x509 x509_crt)
target_compile_definitions(mbedtls_client PUBLIC WITH_TLS)

add_subdirectory(.. client)

add_executable(firmware board.c device.c primitives.c)
target_link_libraries(firmware PRIVATE edgeseal::client edgeseal::mbedtls)
target_link_options(firmware PRIVATE
  LINKER:--defsym=__flash=0,--defsym=__flash_size=256K,--defsym=__ram=0x20000000,--defsym=__ram_size=64K
  LINKER:--defsym=__stack_size=8K -Tpicolibc.ld)

# Each holds these functions and all that they need, the C library's and the compiler's helpers included.
file(CONFIGURE OUTPUT nothing.c CONTENT "")
function(add_measured name libraries)
  add_executable(${name} EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/nothing.c)
  target_link_libraries(${name} PRIVATE ${libraries})
  list(TRANSFORM ARGN PREPEND LINKER:--require-defined=)
  target_link_options(${name} PRIVATE -nostartfiles LINKER:--entry=0,--defsym=__flash_size=256K ${ARGN}
                      LINKER:--defsym=counted_calloc=0,--defsym=counted_free=0 -Tpicolibc.ld)
endfunction()

file(READ ../include/edgeseal/client.h header)
string(REGEX MATCHALL "\n[a-z][a-z_0-9 ]* \\*?es_[a-z_]+\\(" functions "${header}")
list(TRANSFORM functions REPLACE ".*[ *](es_[a-z_]+)\\($" "\\1")
list(REMOVE_ITEM functions es_error_text)
add_measured(client-size edgeseal::client ${functions})
add_measured(primitives-size edgeseal::mbedtls es_mbedtls_crypto)
add_measured(tls-size mbedtls_client
  mbedtls_ssl_config_init mbedtls_ssl_config_defaults mbedtls_ssl_conf_rng mbedtls_ssl_conf_ca_chain
  mbedtls_x509_crt_init mbedtls_x509_crt_parse_der mbedtls_ssl_init mbedtls_ssl_setup mbedtls_ssl_set_hostname
  mbedtls_ssl_set_bio mbedtls_ssl_handshake mbedtls_ssl_read mbedtls_ssl_write mbedtls_ssl_close_notify
  mbedtls_ssl_free)
