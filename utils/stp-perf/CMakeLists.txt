# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_executable(stp-perf
  latency.c main.c messages.c service.c service_tcp.c service_verbs.c session.c stream.c
  "${PROJECT_SOURCE_DIR}/examples/lib/link.c")
target_link_libraries(stp-perf PRIVATE stp PkgConfig::RDMACM)
