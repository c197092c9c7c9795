# A CMake toolchain file for Landing Pad. It needs no other file, and may be copied into a project.
#
#   cmake -B build --toolchain landingpad.cmake && cmake --build build
#
# Each executable is a raw arm64 Image with its ELF beside it, and CTest boots it in QEMU.
#
#   -DLANDINGPAD=PATH            the landingpad command, if it is not on PATH
#   -DLANDINGPAD_UNWINDER=NAME   as `landingpad build --unwinder`
#   -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

find_program(LANDINGPAD landingpad REQUIRED)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc CACHE STRING "The C compiler")
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++ CACHE STRING "The C++ compiler")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LANDINGPAD LANDINGPAD_UNWINDER)
set(CMAKE_CROSSCOMPILING_EMULATOR "${LANDINGPAD}" run)
set(CMAKE_ASM_COMPILER_TARGET aarch64-linux-gnu)

foreach(language C CXX)
    set(CMAKE_${language}_COMPILER_TARGET aarch64-linux-gnu)
    set(CMAKE_${language}_FLAGS_INIT
        "-fPIE -ftls-model=local-exec -ffunction-sections -fdata-sections -fasynchronous-unwind-tables -fexceptions")
    set(CMAKE_${language}_LINK_EXECUTABLE
        "\"${LANDINGPAD}\" build --cxx <CMAKE_${language}_COMPILER> \"--cxxflags=<LINK_FLAGS>\" <OBJECTS> <LINK_LIBRARIES> -o <TARGET>")
    if(LANDINGPAD_UNWINDER)
        string(APPEND CMAKE_${language}_LINK_EXECUTABLE " --unwinder ${LANDINGPAD_UNWINDER}")
    endif()
endforeach()

# CMake resets these two after reading a toolchain file, so it is made to read this one again.
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_FILE}")
set(CMAKE_LINK_LIBRARY_FLAG --cxxflags=-l)
set(CMAKE_LIBRARY_PATH_FLAG --cxxflags=-L)

# The build machine's own libraries and headers are of no use.
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
