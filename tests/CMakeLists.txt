# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/tests")

add_subdirectory(sim)
add_subdirectory(unit)
add_subdirectory(control)
add_subdirectory(blackbox)
add_subdirectory(blackbox/apps)
add_subdirectory(blackbox/cm)
add_subdirectory(placement)
add_subdirectory(fuzz)
