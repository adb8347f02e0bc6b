# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Each NAME.c here is the program build/examples/example-NAME. They share what is in lib/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/examples")
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_library(example_lib STATIC lib/link.c)
target_link_libraries(example_lib PUBLIC stp PkgConfig::RDMACM)

file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  string(REPLACE _ - name example-${name})
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE example_lib)
endforeach()
