# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-route-3.0)

add_executable(stpd
  addresses.c blocks.c context.c gid_table.c guid.c lifetime.c loop.c main.c notices.c process.c
  qp1.c requests.c runtime_dir.c server.c status.c sysfs.c totals.c udp_group.c view.c)
target_link_libraries(stpd PRIVATE stp_counter_files stp_options stp_listener stp_core stp_platform PkgConfig::LIBNL)
