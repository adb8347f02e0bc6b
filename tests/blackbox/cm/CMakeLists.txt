# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_library(cm_link STATIC link.c)
target_link_libraries(cm_link PUBLIC PkgConfig::RDMACM PkgConfig::VERBS)

add_executable(cm-api api.c)
target_link_libraries(cm-api PRIVATE cm_link PkgConfig::CMOCKA Threads::Threads)

add_executable(cm-peer peer.c)
target_link_libraries(cm-peer PRIVATE cm_link)

add_executable(cm-churn churn.c)
target_link_libraries(cm-churn PRIVATE cm_link Threads::Threads)

add_executable(cm-unread unread.c)
target_link_libraries(cm-unread PRIVATE cm_link Threads::Threads)

add_executable(stray-request stray_request.c ../../../utils/stpd/rdma_cm/ip_header.c)
target_link_libraries(stray-request PRIVATE cm_link stp_cm stp_engine stp_platform)
