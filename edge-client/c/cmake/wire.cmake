# Writes the header OUTPUT, with the numbers of wire.proto and the values of constants.json. Include it, or run
# `cmake -DOUTPUT=FILE -P wire.cmake`.
get_filename_component(proto ${CMAKE_CURRENT_LIST_DIR}/../../../proto ABSOLUTE)
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${proto}/edgeseal/v1/wire.proto ${proto}/constants.json)
endif()
set(text "/* Generated from proto/. */\n#pragma once\n")

file(STRINGS ${proto}/edgeseal/v1/wire.proto lines REGEX "^(message |enum |  [a-zA-Z].* = [0-9]+)")
foreach(line IN LISTS lines)
  if(line MATCHES "^message ([A-Za-z]+)")
    set(prefix ${CMAKE_MATCH_1}_)
  elseif(line MATCHES "^enum ")
    set(prefix "")
  elseif(line MATCHES "([A-Za-z_0-9]+) = ([0-9]+)")
    string(APPEND text "#define ${prefix}${CMAKE_MATCH_1} ${CMAKE_MATCH_2}\n")
  endif()
endforeach()

file(READ ${proto}/constants.json constants)
foreach(name protocolVersion subprotocol prologueLabel keyIdLabel sessionKeysLabel repliesTopic nameBytes keyIdBytes
             frameHeaderBytes sealedHeaderBytes sizeBytes helloBytes frameBytes controlFrameBytes handshakeMs
             minDeliveryBytes groupNameBytes)
  string(JSON value GET "${constants}" ${name})
  if(NOT value MATCHES "^[0-9]+$")
    set(value "\"${value}\"")
  endif()
  string(APPEND text "#define WIRE_${name} ${value}\n")
endforeach()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "${text}" @ONLY)
