# A CMake toolchain file for Landing Pad. It needs no other file, and may be copied into a project.
#
#   cmake -B build --toolchain landingpad.cmake && cmake --build build
#
# Each executable boots in QEMU when it is started, and has its ELF beside it. It is a short script
# followed by the Image, and the landingpad command takes it wherever it takes an Image. A target
# whose name ends in .img or .bin is the raw Image alone.
#
#   -DLANDINGPAD=PATH            the landingpad command, if it is not on PATH
#   -DLANDINGPAD_UNWINDER=NAME   as `landingpad build --unwinder`
#   -DLANDINGPAD_HEAP_CHECKS=ON  or OFF; without it, a build of the type Debug has them
#   -DLANDINGPAD_COVERAGE=ON     adds counters; LANDINGPAD_COVERAGE=FILE then has CTest write LCOV
#   -DLANDINGPAD_SANITIZE=address,undefined   or the variable of that name, when CMake first runs
#   -DLANDINGPAD_FILES=DIR       as `build --files`: each program carries DIR as it is at the link
#   -DLANDINGPAD_BOARD=virt-riscv64   as `build --board`; a name with riscv64 in it builds for RISC-V
#   -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++

set(CMAKE_SYSTEM_NAME Generic)
if(NOT LANDINGPAD_BOARD OR NOT LANDINGPAD_BOARD MATCHES "riscv64")
    set(CMAKE_SYSTEM_PROCESSOR aarch64)
    set(landingpad_flags " -mfix-cortex-a53-835769")
    set(landingpad_shadow 0x200000000000)
else()
    set(CMAKE_SYSTEM_PROCESSOR riscv64)
    set(landingpad_flags "")
    set(landingpad_shadow 0xffffffc000000000)
endif()

find_program(LANDINGPAD landingpad REQUIRED)
set(CMAKE_C_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-gcc CACHE STRING "The C compiler")
set(CMAKE_CXX_COMPILER ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu-g++ CACHE STRING "The C++ compiler")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LANDINGPAD LANDINGPAD_BOARD LANDINGPAD_UNWINDER)
set(CMAKE_CROSSCOMPILING_EMULATOR
    "${LANDINGPAD}" runner --allow "${CMAKE_SOURCE_DIR}" --allow "${CMAKE_BINARY_DIR}")
set(CMAKE_ASM_COMPILER_TARGET ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

# The command carries landingpad.h. When either changes or goes, CMake asks for the folder again.
execute_process(COMMAND "${LANDINGPAD}" include-dir
    OUTPUT_VARIABLE landingpad_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${landingpad_headers}/landingpad.h")
if(IS_ABSOLUTE "${LANDINGPAD}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${LANDINGPAD}")
endif()

set(landingpad_folders "--allow \"${CMAKE_SOURCE_DIR}\" --allow \"${CMAKE_BINARY_DIR}\"")
if(CMAKE_GENERATOR MATCHES "Ninja")
    string(REPLACE "$" "\\$$" landingpad_folders "${landingpad_folders}")
endif()
get_property(landingpad_is_check GLOBAL PROPERTY IN_TRY_COMPILE)

set(LANDINGPAD_SANITIZE "$ENV{LANDINGPAD_SANITIZE}" CACHE STRING "The sanitizers: address, undefined or both")
string(REPLACE ";" "," landingpad_sanitizers "${LANDINGPAD_SANITIZE}")

foreach(language C CXX)
    set(CMAKE_${language}_STANDARD_INCLUDE_DIRECTORIES "${landingpad_headers}")
    set(CMAKE_${language}_COMPILER_TARGET ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
    set(CMAKE_${language}_FLAGS_INIT
        "-fPIE -ftls-model=local-exec -ffunction-sections -fdata-sections -fasynchronous-unwind-tables -fexceptions${landingpad_flags}")
    # Stack probes, which every GCC has, and Clang from 18 on.
    set(landingpad_gcc "$<${language}_COMPILER_ID:GNU>")
    set(landingpad_probes
        "$<$<OR:${landingpad_gcc},$<VERSION_GREATER_EQUAL:$<${language}_COMPILER_VERSION>,18>>:-fstack-clash-protection>")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
        add_compile_options("$<$<COMPILE_LANGUAGE:${language}>:${landingpad_probes}>")
    endif()
    if(language STREQUAL "C")
        add_compile_options("$<$<COMPILE_LANG_AND_ID:C,GNU>:-specs=${landingpad_headers}/coverage.specs>")
    endif()
    if(LANDINGPAD_COVERAGE)
        add_compile_options("$<$<COMPILE_LANGUAGE:${language}>:--coverage;-fprofile-update=atomic>")
    endif()
    set(landingpad_link "\"${LANDINGPAD}\" build --cxx \"${CMAKE_${language}_COMPILER}\"")
    if(LANDINGPAD_HEAP_CHECKS OR (NOT DEFINED LANDINGPAD_HEAP_CHECKS AND CMAKE_BUILD_TYPE STREQUAL "Debug"))
        string(APPEND landingpad_link " --heap-checks on")
    endif()
    # These say where the shadow is. They do nothing without -fsanitize=address, which a project may add itself.
    add_compile_options(
        "$<$<COMPILE_LANG_AND_ID:${language},GNU>:-specs=${landingpad_headers}/sanitize-${CMAKE_SYSTEM_PROCESSOR}.specs>"
        "$<$<COMPILE_LANG_AND_ID:${language},Clang>:SHELL:-mllvm -asan-kernel -mllvm -asan-mapping-offset=${landingpad_shadow}>")
    if(landingpad_sanitizers)
        add_compile_options("$<$<COMPILE_LANGUAGE:${language}>:-fsanitize=${landingpad_sanitizers};-g;-fno-omit-frame-pointer;-fno-optimize-sibling-calls>")
        string(APPEND landingpad_link " --sanitize ${landingpad_sanitizers}")
    endif()
    if(LANDINGPAD_BOARD)
        string(APPEND landingpad_link " --board \"${LANDINGPAD_BOARD}\"")
    endif()
    if(LANDINGPAD_UNWINDER)
        string(APPEND landingpad_link " --unwinder ${LANDINGPAD_UNWINDER}")
    endif()
    # A call such as fork links and then fails, so a check that only links would find it.
    if(landingpad_is_check)
        string(APPEND landingpad_link " --deny-unavailable")
    elseif(LANDINGPAD_FILES)
        get_filename_component(landingpad_files "${LANDINGPAD_FILES}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
        string(APPEND landingpad_link " --files \"${landingpad_files}\"")
    endif()
    string(APPEND landingpad_link " --launcher ${landingpad_folders} <OBJECTS> -o <TARGET>")
    set(CMAKE_${language}_LINK_EXECUTABLE
        "${landingpad_link} -- -Wl,--wrap=landingpad_files <FLAGS> <LINK_FLAGS> <LINK_LIBRARIES>")
endforeach()

# CTest hides the output of a test that passes. This has it show the note on refused reads at its end.
set(landingpad_custom "${CMAKE_BINARY_DIR}/CTestCustom.ctest")
set(landingpad_owner "# Written by landingpad.cmake")
if(EXISTS "${landingpad_custom}")
    file(STRINGS "${landingpad_custom}" landingpad_owner LIMIT_COUNT 1)
endif()
if(NOT landingpad_is_check AND landingpad_owner STREQUAL "# Written by landingpad.cmake")
    file(CONFIGURE OUTPUT "${landingpad_custom}" @ONLY CONTENT [==[@landingpad_owner@
set(ENV{LANDINGPAD_REFUSALS} [=[@CMAKE_BINARY_DIR@/CMakeFiles/landingpad-refusals]=])
file(WRITE "$ENV{LANDINGPAD_REFUSALS}" "")
list(APPEND CTEST_CUSTOM_POST_TEST [=["@LANDINGPAD@" refusals]=])
]==])
endif()

# The build machine's own libraries and headers are of no use.
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
