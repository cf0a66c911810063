set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR rv32i)
set(CMAKE_C_COMPILER riscv64-unknown-elf-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# In the cache, so that the host's CFLAGS and LDFLAGS stay out.
set(CMAKE_C_FLAGS "-march=rv32i -mabi=ilp32 -Os" CACHE STRING "")
set(CMAKE_ASM_FLAGS "-march=rv32i -mabi=ilp32" CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS "-nostdlib" CACHE STRING "")
