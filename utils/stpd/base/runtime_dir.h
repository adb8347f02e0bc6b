/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The private directory that holds stpd's files. */
#ifndef STPD_BASE_RUNTIME_DIR_H
#define STPD_BASE_RUNTIME_DIR_H

/*
 * Returns its canonical path, making it if it is not there and removing those of killed daemons.
 * Returns NULL and sets errno if there is nowhere to put it.
 */
const char *runtime_dir(void);

void runtime_dir_remove(void);

/* Removes those of this user's killed daemons, wherever ours could be. */
void runtime_dirs_sweep(void);

/* Removes a directory and its contents, without following links or crossing mounts. */
void remove_tree(const char *path);

#endif
