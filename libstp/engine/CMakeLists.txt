# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stp_engine STATIC ${sources})
target_compile_options(stp_engine PRIVATE -ffreestanding)
