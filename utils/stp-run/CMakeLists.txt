# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_executable(stp-run device.c environment.c main.c rails.c)
target_link_libraries(stp-run PRIVATE stp_options stp_kernel_client)
