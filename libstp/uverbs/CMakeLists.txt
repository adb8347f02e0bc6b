# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_uverbs STATIC call.c device.c keys.c qp.c queues.c)
target_link_libraries(stp_uverbs PUBLIC Threads::Threads)
