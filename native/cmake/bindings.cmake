# The WebAssembly modules (target edgeseal_wasm) and the Node addon (target edgeseal_addon).

find_program(EMCC emcc REQUIRED)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.h src/*.h bindings/*.h)

set(emcc ${EMCC} -std=c11 -Wall -Wextra -I${native_dir}/include -I${native_dir}/src)
set(wasm_simd_flags -Os -msimd128 -DES_VECTOR_WASM)
set(wasm_plain_flags -Oz)
set(wasm_link_flags --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0 -sTOTAL_STACK=131072 -sINITIAL_MEMORY=262144
                    -sALLOW_MEMORY_GROWTH)

# Sets `variable` to the objects of the sources that follow, for the build "simd" or "plain". Modules share
# them, so none may include the suite table.
function(wasm_objects variable build)
  set(objects "")
  foreach(source IN LISTS ARGN)
    file(RELATIVE_PATH object ${native_dir} ${source})
    string(MAKE_C_IDENTIFIER ${object} object)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${object}.${build}.wasm.o)
    list(APPEND objects ${object})
    get_source_file_property(has_rule ${object} GENERATED)
    if(has_rule)
      continue()
    endif()
    set(flags ${wasm_${build}_flags})
    if(source MATCHES "\\.(vector|simd)\\.c$")
      list(APPEND flags -O3 -DES_PATH=simd128)
    elseif(build STREQUAL simd)
      # Pairing up scalar words costs more than it saves: Ascon took 2.6 times as long.
      list(APPEND flags -fno-slp-vectorize)
    endif()
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${emcc} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source}
      DEPFILE ${object}.d
      VERBATIM)
  endforeach()
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()

# Makes NAME-simd.wasm and NAME-plain.wasm from the suites that follow, or from all.
function(add_wasm name)
  select_suites(module ${generated}/${name} ${ARGN})
  set(table ${native_dir}/src/cipher.c)
  list(REMOVE_ITEM module_plain ${table})
  set(sources ${module_plain} ${native_dir}/bindings/packed.c ${native_dir}/bindings/wasm.c)
  wasm_objects(plain_objects plain ${sources})
  wasm_objects(simd_objects simd ${sources} ${module_vector} ${module_simd})
  foreach(build simd plain)
    set(module ${generated}/${name}-${build}.wasm)
    add_custom_command(
      OUTPUT ${module}
      COMMAND ${emcc} ${wasm_${build}_flags} -I${generated}/${name} ${table} ${${build}_objects}
              ${wasm_link_flags} -o ${module}
      DEPENDS ${table} ${${build}_objects} ${headers} ${generated}/${name}/suite_table.inc
      COMMENT "Building ${name}-${build}.wasm"
      VERBATIM)
    list(APPEND wasm_modules ${module})
    set(wasm_${build}_objects ${${build}_objects} PARENT_SCOPE)
  endforeach()
  set(wasm_modules ${wasm_modules} PARENT_SCOPE)
endfunction()

# The SDK inlines the first, and loads the second on demand.
add_wasm(estate estate)
add_wasm(all)
add_custom_target(edgeseal_wasm ALL DEPENDS ${wasm_modules})

# npm may have hoisted the headers above this package, so Node is asked where they are.
find_program(NODE node REQUIRED)
execute_process(
  COMMAND ${NODE} -p "['node-api-headers', 'node-addon-api'].map(p => path.resolve(require(p).include_dir)).join(';')"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  OUTPUT_VARIABLE node_includes OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE node_failed ERROR_QUIET)
if(node_failed)
  message(FATAL_ERROR "The addon's headers are missing: run npm install, or pass -DEDGESEAL_BINDINGS=OFF")
endif()

add_library(edgeseal_addon MODULE bindings/addon.cpp bindings/packed.c)
set_target_properties(edgeseal_addon PROPERTIES
  OUTPUT_NAME edgeseal PREFIX "" SUFFIX ".node" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_compile_definitions(edgeseal_addon PRIVATE NAPI_VERSION=8 NAPI_DISABLE_CPP_EXCEPTIONS)
target_include_directories(edgeseal_addon PRIVATE src)
target_include_directories(edgeseal_addon SYSTEM PRIVATE ${node_includes})
target_link_libraries(edgeseal_addon PRIVATE edgeseal_cipher)
if(APPLE)
  target_link_options(edgeseal_addon PRIVATE -undefined dynamic_lookup)
endif()
