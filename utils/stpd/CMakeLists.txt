# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-route-3.0)

add_executable(stpd
  addresses.c blocks.c context.c gid_table.c guid.c lifetime.c loop.c main.c notices.c process.c
  qp1.c requests.c runtime_dir.c server.c status.c sysfs.c totals.c udp_group.c view.c
  files.c last_acks.c memory.c qp1_sender.c routes.c sweeper.c
  agents.c bulletin.c counter_files.c live_counters.c peer_lids.c saver.c umad.c
  rdma_cm/channel.c rdma_cm/commands.c rdma_cm/connect.c rdma_cm/device.c rdma_cm/id.c
  rdma_cm/ip_header.c rdma_cm/manager.c rdma_cm/multicast.c rdma_cm/ports.c
  rdma_cm/qp_attributes.c rdma_cm/resolve.c rdma_cm/vacancy.c)
target_link_libraries(stpd PRIVATE stp_counter_files stp_kernel_client stp_options stp_listener stp_cm stp_core stp_platform PkgConfig::LIBNL)
