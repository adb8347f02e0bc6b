# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(stpctl
  accumulator.c arguments.c counters.c fabric.c format.c harvest.c main.c peer.c pma.c readout.c
  readout_print.c sources.c status.c ticker.c
  inspect/capture.c inspect/feed.c inspect/frames.c inspect/line.c inspect/names.c inspect/orders.c
  inspect/spout_kernel.c inspect/spout_user.c inspect/status_parts.c inspect/target.c
  inspect/trace.c
  doctor/device.c doctor/doctor.c doctor/probe.c doctor/system.c)
target_link_libraries(stpctl PRIVATE stp_options stp_counter_files stp_kernel_client stp_core stp_platform
  PkgConfig::IBMAD PkgConfig::JANSSON PkgConfig::VERBS)
