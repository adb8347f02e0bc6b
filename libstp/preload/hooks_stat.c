// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The stat family, which also makes the nodes look like character devices. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hook.h"
#include "nodes.h"

#define DISGUISE_IF_NODE(result, status)                                      \
	do {                                                                  \
		dev_t device = (result) ? 0 : node_device((status)->st_mode); \
                                                                              \
		if (unlikely(device)) {                                       \
			(status)->st_mode = NODE_MODE;                        \
			(status)->st_rdev = device;                           \
		}                                                             \
	} while (0)

/*
 * Programs built before glibc 2.33 call these, with the version of their struct stat. There has
 * only been one on 64-bit machines, and a later libc hides its own definitions from dlsym().
 */
#define VERSIONED_HOOK(name, call, ...)            \
	EXPORT int name(int version, __VA_ARGS__); \
	int name(int version, __VA_ARGS__)         \
	{                                          \
		(void)version;                     \
		return call;                       \
	}

#define NAMED_STAT_HOOKS(name, versioned_name, type)                                       \
	PATH_HOOK_THEN(int, name, (const char *path, struct type *status), (path, status), \
		       DISGUISE_IF_NODE(result, status))                                   \
	VERSIONED_HOOK(versioned_name, name(path, status), const char *path, struct type *status)

/* `bits` is empty or 64. */
#define STAT_HOOKS(bits)                                                                 \
	NAMED_STAT_HOOKS(stat##bits, __xstat##bits, stat##bits)                          \
	NAMED_STAT_HOOKS(lstat##bits, __lxstat##bits, stat##bits)                        \
	PATH_HOOK_THEN(int, fstatat##bits,                                               \
		       (int at, const char *path, struct stat##bits *status, int flags), \
		       (at, path, status, flags), DISGUISE_IF_NODE(result, status))      \
	VERSIONED_HOOK(__fxstatat##bits, fstatat##bits(at, path, status, flags), int at, \
		       const char *path, struct stat##bits *status, int flags)           \
	EXPORT int fstat##bits(int fd, struct stat##bits *status)                        \
	{                                                                                \
		int result = NEXT(fstat##bits)(fd, status);                              \
                                                                                         \
		DISGUISE_IF_NODE(result, status);                                        \
		return result;                                                           \
	}                                                                                \
	VERSIONED_HOOK(__fxstat##bits, fstat##bits(fd, status), int fd, struct stat##bits *status)

STAT_HOOKS()
STAT_HOOKS(64)

static void disguise_statx(struct statx *status)
{
	dev_t device = node_device(status->stx_mode);

	if (device) {
		status->stx_mode = NODE_MODE;
		status->stx_rdev_major = major(device);
		status->stx_rdev_minor = minor(device);
	}
}

PATH_HOOK_THEN(int, statx,
	       (int at, const char *path, int flags, unsigned int mask, struct statx *status),
	       (at, path, flags, mask, status), if (!result) disguise_statx(status))
