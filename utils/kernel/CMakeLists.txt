# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL_GENERIC REQUIRED IMPORTED_TARGET libnl-genl-3.0)

add_library(stp_kernel_client STATIC device.c family.c listeners.c orders.c pma.c report.c)
target_link_libraries(stp_kernel_client PUBLIC stp_control PkgConfig::LIBNL_GENERIC)
