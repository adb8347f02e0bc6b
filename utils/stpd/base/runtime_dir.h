/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The private directory that holds stpd's files. */
#ifndef STPD_BASE_RUNTIME_DIR_H
#define STPD_BASE_RUNTIME_DIR_H

#include <stddef.h>

/* $XDG_RUNTIME_DIR, $TMPDIR, /tmp and /dev/shm. The next is used when one is full. */
#define NUM_RUNTIME_PLACES 4

/*
 * Returns its canonical path, making it if it is not there and removing those of killed daemons.
 * Returns NULL and sets errno if it cannot be put in that place.
 */
const char *runtime_dir(size_t place);

/* Makes the first that can be made. Lends the descriptor of its lock, or gives a negative errno. */
int runtime_dir_make(void);

void runtime_dirs_remove(void);

/* Removes those of this user's killed daemons, wherever ours could be. */
void runtime_dirs_sweep(void);

/* Removes a directory and its contents, without following links or crossing mounts. */
void remove_tree(const char *path);

#endif
