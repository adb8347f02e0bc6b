# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_counter_files STATIC
  harvest_file.c ledger.c sheet.c spool.c state_dir.c tallies.c)
target_link_libraries(stp_counter_files PUBLIC stp_core stp_os stp_platform)
