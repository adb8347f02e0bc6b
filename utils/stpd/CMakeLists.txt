# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(LIBNL REQUIRED IMPORTED_TARGET libnl-route-3.0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(stpd ${sources})
target_link_libraries(stpd PRIVATE stp_counter_files stp_kernel_client stp_options stp_listener stp_cm stp_engine stp_platform PkgConfig::LIBNL)
