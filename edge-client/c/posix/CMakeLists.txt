# The client for POSIX systems. `cmake --install` gives it a CMake package and a pkg-config file, both named
# edgeseal-posix, beside those of the ciphers. All find one another by relative paths, so the prefix can move.
find_package(PkgConfig)
find_package(Threads)
if(PkgConfig_FOUND)
  pkg_check_modules(edgeseal_posix_libraries IMPORTED_TARGET GLOBAL libwebsockets>=4.1 libssl libcrypto)
endif()
if(NOT edgeseal_posix_libraries_FOUND)
  message(STATUS "Leaving out edgeseal::posix, which needs pkg-config, libwebsockets 4.1 or later, and OpenSSL")
  return()
endif()

add_library(edgeseal_posix STATIC
  connect.c crypto.c gateway.c lookup.c loop.c problem.c publish.c subscribe.c websocket.c)
add_library(edgeseal::posix ALIAS edgeseal_posix)
target_include_directories(edgeseal_posix PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(edgeseal_posix
  PUBLIC edgeseal_client
  PRIVATE edgeseal_host PkgConfig::edgeseal_posix_libraries Threads::Threads)

# In a build of all of edgeseal, native/ has the rules that install the ciphers.
get_target_property(ciphers_install edgeseal_cipher EXPORT_NAME)
if(NOT ciphers_install)
  include(${native_dir}/cmake/install.cmake)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
file(READ ${native_dir}/../package.json package)
string(JSON version GET "${package}" version)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edgeseal-posix)

foreach(part client host posix)
  set_target_properties(edgeseal_${part} PROPERTIES EXPORT_NAME ${part})
  install(TARGETS edgeseal_${part} EXPORT edgeseal-posix-targets COMPONENT posix
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY include/ ../include/ TYPE INCLUDE COMPONENT posix PATTERN mbedtls.h EXCLUDE)
install(EXPORT edgeseal-posix-targets NAMESPACE edgeseal:: DESTINATION ${package_dir} COMPONENT posix)
write_basic_package_version_file(edgeseal-posix-config-version.cmake VERSION ${version} COMPATIBILITY SameMajorVersion)
install(FILES edgeseal-posix-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/edgeseal-posix-config-version.cmake
  DESTINATION ${package_dir} COMPONENT posix)

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT edgeseal-posix.pc @ONLY CONTENT [[
Name: edgeseal-posix
Description: The edgeseal client for POSIX systems
Version: @version@
Requires: edgeseal libwebsockets libssl libcrypto
Cflags: -I${pcfiledir}/@to_headers@
Libs: -L${pcfiledir}/.. -ledgeseal_posix -ledgeseal_host -ledgeseal_client -pthread
]])
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/edgeseal-posix.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT posix)
