# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_platform STATIC crc.c)
target_link_libraries(stp_platform PUBLIC PkgConfig::ISAL)

add_library(stp_listener STATIC listener.c)

add_library(stp_udp STATIC connected.c pipeline.c receiver.c sender.c sending_socket.c socket_link.c)
target_link_libraries(stp_udp PUBLIC stp_listener stp_engine stp_os stp_platform)
