# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL_GENERIC REQUIRED IMPORTED_TARGET libnl-genl-3.0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stp_kernel_client STATIC ${sources})
target_link_libraries(stp_kernel_client PUBLIC stp_control PkgConfig::LIBNL_GENERIC)
