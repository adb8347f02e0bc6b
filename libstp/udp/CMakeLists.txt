# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_platform STATIC crc.c)
target_link_libraries(stp_platform PUBLIC PkgConfig::ISAL)

add_library(stp_listener STATIC listener.c)
