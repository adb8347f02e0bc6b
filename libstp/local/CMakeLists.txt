# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_local STATIC copier.c inbox.c inbox_express.c leases.c outbox.c outbox_express.c
  peers.c permits.c process.c pull.c)
target_link_libraries(stp_local PUBLIC stp_core stp_control stp_os stp_platform)
