# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET nettle)

add_library(stpcp_admission STATIC admission.c)
target_link_libraries(stpcp_admission PUBLIC PkgConfig::NETTLE)

add_library(stpcp_session STATIC session.c)
target_link_libraries(stpcp_session PUBLIC stp stp_options stpcp_admission PkgConfig::RDMACM)

add_executable(stpcp display.c listener.c main.c sender.c source.c store.c)
target_link_libraries(stpcp PRIVATE stpcp_session Threads::Threads)
