# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_os STATIC
  bias.c fds.c file_limit.c fault_mask.c guard.c intervals.c
  locate.c log.c memlock.c private_fds.c random.c shm.c threads.c)
target_link_libraries(stp_os PUBLIC ${CMAKE_DL_LIBS})
set_source_files_properties(locate.c PROPERTIES COMPILE_DEFINITIONS
  "STP_BIN_DIR=\"${STP_BIN_DIR}\";STP_LIB_DIR=\"${STP_LIB_DIR}\";STP_MODULE_DIR=\"${STP_MODULE_DIR}\"")
# As for user/memory/watch.c, which calls it.
set_source_files_properties(intervals.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
