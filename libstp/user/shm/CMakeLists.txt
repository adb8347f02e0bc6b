# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(stp_shm STATIC ${sources})
target_link_libraries(stp_shm PUBLIC stp_engine stp_control stp_os stp_platform)
