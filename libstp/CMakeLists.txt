# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_subdirectory(core)
add_subdirectory(cm)
add_subdirectory(os)
add_subdirectory(control)
add_subdirectory(preload)
add_subdirectory(udp)
add_subdirectory(local)
add_subdirectory(host)
