# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_executable(memcpy-speed memcpy_speed.c)
set_target_properties(memcpy-speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(connect-rate connect_rate.c)
target_link_libraries(connect-rate PRIVATE cm_link)
set_target_properties(connect-rate PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")

add_executable(region-speed region_speed.c)
target_link_libraries(region-speed PRIVATE example_lib)
set_target_properties(region-speed PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/perf")
