# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
cmake_minimum_required(VERSION 3.20)
project(stp VERSION 0.1.0 LANGUAGES C)

option(STP_TESTS "Build the tests and the benchmark's helpers" ON)
set(STP_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wvla -fno-strict-aliasing)
add_compile_definitions(_GNU_SOURCE STP_VERSION="${PROJECT_VERSION}")
include_directories("${PROJECT_SOURCE_DIR}")
if(STP_SANITIZE)
  add_compile_options(-fsanitize=${STP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${STP_SANITIZE})
endif()
# ThreadSanitizer does not model fences, which can only make it report more.
if(STP_SANITIZE STREQUAL "thread" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-tsan)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(VERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(IBMAD REQUIRED IMPORTED_TARGET libibmad libibumad)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

add_subdirectory(libstp)
add_subdirectory(providers/stp)
add_subdirectory(utils)
if(STP_TESTS)
  add_subdirectory(tests)
  add_subdirectory(perf)
endif()
