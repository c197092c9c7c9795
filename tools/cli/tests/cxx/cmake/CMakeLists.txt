# An ordinary project, whose build knows nothing of Landing Pad.
cmake_minimum_required(VERSION 3.21)
project(shapes C CXX)

add_library(area STATIC area.c)
target_link_libraries(area PUBLIC m)
add_executable(shapes main.cpp)
target_link_libraries(shapes PRIVATE area -pthread -Wl,--gc-sections)

enable_testing()
add_test(NAME shapes COMMAND shapes --radius 2)

# The other ways to name a program.
add_test(old_form shapes 3)
add_test(NAME by_path COMMAND ./shapes 4)
add_test(NAME by_file COMMAND ${CMAKE_COMMAND} -E env SIDE=5 $<TARGET_FILE:shapes> surroundings)
set_tests_properties(by_file PROPERTIES ENVIRONMENT "UNIT=it's a metre;SHARED=same;TMPDIR=/none")
set_tests_properties(by_path PROPERTIES ENVIRONMENT PATH=/none)
add_test(NAME reads COMMAND shapes first-line area.c WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
add_test(reads_the_build shapes first-line CMakeCache.txt)
add_test(reads_outside shapes first-line ${OUTSIDE})
set_tests_properties(reads_outside PROPERTIES WILL_FAIL ON)

if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    include(CheckFunctionExists)
    include(CheckSymbolExists)
    check_function_exists(fork HAVE_FORK)
    check_symbol_exists(waitpid sys/wait.h HAVE_WAITPID)
    check_function_exists(nanosleep HAVE_NANOSLEEP)
    if(HAVE_FORK OR HAVE_WAITPID OR NOT HAVE_NANOSLEEP)
        message(FATAL_ERROR "A check is wrong")
    endif()
endif()

# Only the first of these fails in a way that counts.
add_test(NAME refuses COMMAND shapes)
add_test(NAME crashes COMMAND shapes -1)
add_test(NAME hangs COMMAND shapes 0)
add_test(NAME never_starts COMMAND shapes)
set_tests_properties(refuses crashes hangs never_starts PROPERTIES WILL_FAIL ON)
set_tests_properties(hangs PROPERTIES ENVIRONMENT LANDINGPAD_RUN_TIMEOUT=0.1)
set_tests_properties(never_starts PROPERTIES ENVIRONMENT "LANDINGPAD_QEMU_ARGS=-cpu none-such")
