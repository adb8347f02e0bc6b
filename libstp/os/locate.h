/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_OS_LOCATE_H
#define STP_OS_LOCATE_H

#include <limits.h>

#define STP_PRELOAD "libstp-preload.so"

enum stp_place {
	STP_PROGRAMS,
	STP_MODULES, /* the preload, and the provider under the names that libibverbs asks for */
};

/*
 * Finds another of our files from the program or library that holds this code, wherever the two
 * have been moved: as installed, or as in a build folder. Returns 0 or a negative errno.
 */
int stp_locate(enum stp_place place, const char *name, char path[PATH_MAX]);

#endif
