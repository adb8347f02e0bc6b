# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(stpctl format.c main.c status.c)
target_link_libraries(stpctl PRIVATE stp_options stp_core PkgConfig::JANSSON)
