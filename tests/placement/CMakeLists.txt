# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(placement_model STATIC compose.c model.c)
target_include_directories(placement_model PUBLIC "${CMAKE_BINARY_DIR}/include")

add_executable(test_sim_placement test_sim_placement.c)
target_link_libraries(test_sim_placement PRIVATE stp_sim placement_model)
target_link_libraries(dv-test PRIVATE placement_model)
