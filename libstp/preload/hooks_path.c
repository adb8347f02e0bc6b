// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The remaining questions that programs ask about a path. */
#include <limits.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "hook.h"

PATH_HOOK(int, access, (const char *path, int mode), (path, mode))
PATH_HOOK(int, eaccess, (const char *path, int mode), (path, mode))
PATH_HOOK(int, euidaccess, (const char *path, int mode), (path, mode))
PATH_HOOK(int, faccessat, (int at, const char *path, int mode, int flags), (at, path, mode, flags))

PATH_HOOK(ssize_t, readlink, (const char *path, char *target, size_t size), (path, target, size))
PATH_HOOK(ssize_t, readlinkat, (int at, const char *path, char *target, size_t size),
	  (at, path, target, size))
PATH_HOOK(ssize_t, __readlink_chk, (const char *path, char *target, size_t size, size_t room),
	  (path, target, size, room))
PATH_HOOK(ssize_t, __readlinkat_chk,
	  (int at, const char *path, char *target, size_t size, size_t room),
	  (at, path, target, size, room))

#define FILESYSTEM_HOOK(name) \
	PATH_HOOK(int, name, (const char *path, struct name *status), (path, status))

FILESYSTEM_HOOK(statfs)
FILESYSTEM_HOOK(statfs64)
FILESYSTEM_HOOK(statvfs)
FILESYSTEM_HOOK(statvfs64)

/* `link` is empty or l. */
#define ATTRIBUTE_HOOKS(link)                                                            \
	PATH_HOOK(ssize_t, link##getxattr,                                               \
		  (const char *path, const char *name, void *value, size_t size),        \
		  (path, name, value, size))                                             \
	PATH_HOOK(ssize_t, link##listxattr, (const char *path, char *list, size_t size), \
		  (path, list, size))

ATTRIBUTE_HOOKS()
ATTRIBUTE_HOOKS(l)

EXPORT char *canonicalize_file_name(const char *path)
{
	struct redirection redirection;

	redirect(path, &redirection);
	return redirection.tree_length ? resolve_in_tree(path, &redirection, NULL)
				       : NEXT(canonicalize_file_name)(path);
}

EXPORT char *__realpath_chk(const char *path, char *resolved, size_t room);
char *__realpath_chk(const char *path, char *resolved, size_t room)
{
	struct redirection redirection;

	redirect(path, &redirection);
	return redirection.tree_length && room >= PATH_MAX
		       ? resolve_in_tree(path, &redirection, resolved)
		       : NEXT(__realpath_chk)(path, resolved, room);
}

EXPORT char *realpath(const char *path, char *resolved)
{
	struct redirection redirection;

	/* Before glibc 2.36, dlsym() finds the old realpath(), which needs a buffer. */
	if (!resolved)
		return canonicalize_file_name(path);
	redirect(path, &redirection);
	return redirection.tree_length ? resolve_in_tree(path, &redirection, resolved)
				       : NEXT(realpath)(path, resolved);
}
