# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_subdirectory(common)
add_subdirectory(counters)
add_subdirectory(kernel)
add_subdirectory(stpd)
add_subdirectory(stp-run)
add_subdirectory(stpctl)
add_subdirectory(stpcp)
add_subdirectory(stp-perf)
