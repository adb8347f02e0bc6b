/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where the counters' files are kept. Each path is left empty if there is nowhere to keep them. */
#ifndef STP_COUNTERS_STATE_DIR_H
#define STP_COUNTERS_STATE_DIR_H

#include <dirent.h>
#include <limits.h>

#include "libstp/control/settings.h"

void state_path(char path[PATH_MAX], const char *name, const char *extension);

/* A file of the device that has these settings in this network namespace. */
void state_path_of_device(char path[PATH_MAX], const struct stp_settings *settings,
			  const char *extension);

/*
 * The paths above are found without writing, so their folder may not exist yet. This makes it, and
 * returns its descriptor, or -1.
 */
int state_dir_make(void);

/* Returns NULL if there is none. */
DIR *state_dir_open(void);

/* Removes the files of the network namespaces that ended with an earlier boot. */
void state_dir_prune(void);

#endif
