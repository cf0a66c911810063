# Installs BUILD's library, moves it, and builds a user's program on it by CMake and by pkg-config.
cmake_minimum_required(VERSION 3.22)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(example ${CMAKE_CURRENT_LIST_DIR}/installed)
file(REMOVE_RECURSE ${FOLDER})
run(${CMAKE_COMMAND} --install ${BUILD} --component cipher --prefix ${FOLDER}/first)
file(RENAME ${FOLDER}/first ${FOLDER}/prefix)

run(${CMAKE_COMMAND} -S ${example} -B ${FOLDER}/by-cmake -G ${GENERATOR} -DCMAKE_C_COMPILER=${COMPILER}
    -DCMAKE_PREFIX_PATH=${FOLDER}/prefix)
run(${CMAKE_COMMAND} --build ${FOLDER}/by-cmake)

run(${CMAKE_COMMAND} -E env PKG_CONFIG_PATH=${FOLDER}/prefix/${LIBDIR}/pkgconfig pkg-config --cflags --libs edgeseal)
separate_arguments(flags UNIX_COMMAND "${output}")
run(${COMPILER} -std=c11 -Wall -Wextra -pedantic -Werror ${example}/example.c ${flags} -o ${FOLDER}/by-pkg-config)

foreach(program by-cmake/example by-pkg-config)
  run(${FOLDER}/${program})
  # Record 1 of the designers' known answers for Ascon-AEAD128.
  if(NOT output STREQUAL "4f9c278211bec9316bf68f46ee8b2ec6")
    message(FATAL_ERROR "${program} printed ${output}")
  endif()
endforeach()
file(REMOVE_RECURSE ${FOLDER})
