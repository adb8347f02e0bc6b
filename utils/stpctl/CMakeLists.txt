# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(stpctl ${sources})
target_link_libraries(stpctl PRIVATE stp_options stp_counter_files stp_kernel_client stp_engine stp_platform
  PkgConfig::IBMAD PkgConfig::JANSSON PkgConfig::VERBS)
