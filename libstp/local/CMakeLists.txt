# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_local STATIC inbox.c leases.c outbox.c peers.c permits.c process.c pull.c)
target_link_libraries(stp_local PUBLIC stp_core stp_control stp_os)
