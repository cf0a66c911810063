# `cmake --install BUILD --component cipher` installs the library, its header, a CMake package and a
# pkg-config file. All of them find one another by relative paths, so the prefix can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(READ ${native_dir}/../package.json package)
string(JSON version GET "${package}" version)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/edgeseal)
set_target_properties(edgeseal_cipher PROPERTIES EXPORT_NAME cipher)
install(TARGETS edgeseal_cipher EXPORT edgeseal COMPONENT cipher INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${native_dir}/include/ TYPE INCLUDE COMPONENT cipher)
install(EXPORT edgeseal NAMESPACE edgeseal:: FILE edgeseal-config.cmake DESTINATION ${package_dir} COMPONENT cipher)
write_basic_package_version_file(${generated}/edgeseal-config-version.cmake
  VERSION ${version} COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/edgeseal-config-version.cmake DESTINATION ${package_dir} COMPONENT cipher)

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT ${generated}/edgeseal.pc @ONLY CONTENT [[
Name: edgeseal
Description: Authenticated encryption for edgeseal's cipher suites
Version: @version@
Cflags: -I${pcfiledir}/@to_headers@
Libs: -L${pcfiledir}/.. -ledgeseal_cipher
]])
install(FILES ${generated}/edgeseal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT cipher)
