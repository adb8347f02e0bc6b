# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(ISCSI REQUIRED IMPORTED_TARGET libiscsi)

add_executable(disk-check disk_check.c)
target_link_libraries(disk-check PRIVATE PkgConfig::ISCSI)
