# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stp_counter_files STATIC ${sources})
target_link_libraries(stp_counter_files PUBLIC stp_engine stp_os stp_platform)
