# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
add_library(stp_cm STATIC connection.c message.c receive.c restore.c steps.c)
target_link_libraries(stp_cm PUBLIC stp_engine)
