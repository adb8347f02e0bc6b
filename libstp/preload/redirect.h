/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Turns /sys/class/infiniband*, /dev/infiniband and an interface's device/infiniband* into paths in
 * stpd's tree, where ours are.
 */
#ifndef STP_PRELOAD_REDIRECT_H
#define STP_PRELOAD_REDIRECT_H

#include "libstp/engine/base/base.h"

/* Small, since it is on the stack of every hooked call; ample for any path in the tree. */
struct redirection {
	size_t tree_length; /* zero unless the path was redirected */
	u32 generation;	    /* of the tree */
	char path[768];
};

bool is_device_path(const char *path);

/* Returns the path to use, which is `path` itself unless that is the device's. Keeps errno. */
const char *redirect(const char *path, struct redirection *redirection);

/* After a failure: whether the file was missing only because its stpd has gone. Keeps errno. */
bool redirection_was_stale(const struct redirection *redirection);

/* As realpath() of a path that was redirected, but with the tree taken back out. */
char *resolve_in_tree(const char *path, struct redirection *redirection, char *resolved);

#endif
