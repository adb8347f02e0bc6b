// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "hook.h"
#include "nodes.h"

static bool takes_mode(int flags)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

#define OPEN_HOOK(name, directory, parameters, arguments)                \
	EXPORT int name parameters                                       \
	{                                                                \
		struct redirection redirection;                          \
		mode_t mode;                                             \
		va_list rest;                                            \
		int fd;                                                  \
                                                                         \
		va_start(rest, flags);                                   \
		mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;     \
		va_end(rest);                                            \
		CALL_REDIRECTED(fd, name, arguments);                    \
		return fd >= 0 ? fd : node_open(directory, path, flags); \
	}

#define FORTIFIED_OPEN_HOOK(name, directory, parameters, arguments) \
	PATH_HOOK_THEN(int, name, parameters, arguments,            \
		       if (result < 0) result = node_open(directory, path, flags))

/* `bits` is empty or 64. */
#define OPEN_HOOKS(bits)                                                                         \
	OPEN_HOOK(open##bits, AT_FDCWD, (const char *path, int flags, ...), (path, flags, mode)) \
	OPEN_HOOK(openat##bits, at, (int at, const char *path, int flags, ...),                  \
		  (at, path, flags, mode))                                                       \
	FORTIFIED_OPEN_HOOK(__open##bits##_2, AT_FDCWD, (const char *path, int flags),           \
			    (path, flags))                                                       \
	FORTIFIED_OPEN_HOOK(__openat##bits##_2, at, (int at, const char *path, int flags),       \
			    (at, path, flags))                                                   \
	PATH_HOOK(FILE *, fopen##bits, (const char *path, const char *mode), (path, mode))       \
	PATH_HOOK(FILE *, freopen##bits, (const char *path, const char *mode, FILE *stream),     \
		  (path, mode, stream))

OPEN_HOOKS()
OPEN_HOOKS(64)
