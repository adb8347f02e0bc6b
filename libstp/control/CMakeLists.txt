# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_control STATIC client.c cm_memory.c faults.c names.c pages.c report.c resources.c settings.c start.c taps.c)
target_link_libraries(stp_control PUBLIC stp_os)
