# The cipher lab's comparison variants, which are no part of the SDK.
if(NOT TARGET edgeseal_wasm)
  return()
endif()

set(generated ${CMAKE_BINARY_DIR}/generated/lab)
file(MAKE_DIRECTORY ${generated})

function(add_variant name)
  add_custom_command(
    OUTPUT ${generated}/${name}.wasm
    COMMAND ${EMCC} -std=c11 -Wall -Wextra -O2 ${ARGN} lea.c pipo.c --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
            -sTOTAL_STACK=16384 -sINITIAL_MEMORY=65536 -sALLOW_MEMORY_GROWTH -o ${generated}/${name}.wasm
    DEPENDS lea.c pipo.c variants.h
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Building the cipher lab's ${name}.wasm"
    VERBATIM)
endfunction()

add_variant(looped)
add_variant(unrolled -DLAB_UNROLLED)
add_custom_target(edgeseal_lab DEPENDS ${generated}/looped.wasm ${generated}/unrolled.wasm)
add_dependencies(edgeseal_wasm edgeseal_lab)
