# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_os STATIC fds.c guard.c locate.c log.c loop_socket.c private_fds.c shm.c threads.c)
target_link_libraries(stp_os PUBLIC ${CMAKE_DL_LIBS})
