add_library(board OBJECT board.c ${CMAKE_SYSTEM_PROCESSOR}.c)
add_library(seal_cost OBJECT seal_cost.c)
add_library(permutation OBJECT permutation.c)
add_library(known_answers OBJECT known_answers.c)

function(add_firmware library program)
  add_executable(${library}.${program} ${ARGN})
  target_link_libraries(${library}.${program} PRIVATE ${program} board ${library} gcc -Wl,--gc-sections)
endfunction()

foreach(library IN LISTS libraries)
  # firmware.ts writes the vectors.
  string(REPLACE -assembly "" suite ${library})
  add_firmware(${library} known_answers ${CMAKE_BINARY_DIR}/vectors/${suite}.c)
  add_firmware(${library} seal_cost)
  if(suite STREQUAL simpira-em-eax)
    add_firmware(${library} permutation)
  endif()
endforeach()
