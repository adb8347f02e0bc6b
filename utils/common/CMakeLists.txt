# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_options STATIC fault_options.c options.c)
target_link_libraries(stp_options PUBLIC stp_control)
