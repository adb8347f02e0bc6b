# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_host OBJECT
  arrivals.c commands.c context.c direct.c events.c groups.c memory.c notices.c objects.c platform.c
  progress.c regions.c registry.c routes.c thread.c
  named.c orders.c pagers.c placement.c syncer.c extents.c watch.c)
target_link_libraries(stp_host PUBLIC stp_local stp_udp Threads::Threads)
