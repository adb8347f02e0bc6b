# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_library(stpcp_session STATIC session.c)
target_link_libraries(stpcp_session PUBLIC stp stp_options PkgConfig::RDMACM)

add_executable(stpcp display.c listener.c main.c sender.c store.c)
target_link_libraries(stpcp PRIVATE stpcp_session Threads::Threads)
