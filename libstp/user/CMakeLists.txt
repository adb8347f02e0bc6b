# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_subdirectory(shm)
add_subdirectory(udp)

file(GLOB sources CONFIGURE_DEPENDS *.c base/*.c extensions/*.c memory/*.c progress/*.c)
add_library(stp_user OBJECT ${sources})
target_link_libraries(stp_user PUBLIC stp_shm stp_udp Threads::Threads)
