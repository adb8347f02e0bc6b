# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_executable(memcpy-speed memcpy_speed.c)
set_target_properties(memcpy-speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")
