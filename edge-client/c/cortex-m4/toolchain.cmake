set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR cortex-m4)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# In the cache, so that the host's CFLAGS and LDFLAGS stay out.
set(CMAKE_C_FLAGS "-mcpu=cortex-m4 -mthumb -Os --specs=picolibc.specs" CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS "-Wl,--gc-sections" CACHE STRING "")
