/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the project's other files from the running one, so that the tree can be moved. */
#ifndef STP_OS_LOCATE_H
#define STP_OS_LOCATE_H

#include <limits.h>

/*
 * Looks for `name` in ../`folder`, and then beside the program or library that holds this code.
 * Returns 0 with an absolute path, or a negative errno.
 */
int stp_locate(const char *folder, const char *name, char path[PATH_MAX]);

#endif
