cmake_minimum_required(VERSION 3.22)
project(sensor LANGUAGES C)

find_package(edgeseal-posix REQUIRED)
add_executable(sensor sensor.c)
target_link_libraries(sensor edgeseal::posix)
