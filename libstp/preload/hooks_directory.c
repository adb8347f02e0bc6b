// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libc lists directories through internal calls that no hook sees, so each function needs one. */
#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hook.h"

PATH_HOOK(int, chdir, (const char *path), (path))
PATH_HOOK(DIR *, opendir, (const char *path), (path))

static void *open_listing(const char *path)
{
	return opendir(path);
}

static void close_listing(void *listing)
{
	closedir(listing);
}

#define SCAN_PARAMETERS(entry)                                                       \
	const char *path, struct entry ***list, int (*filter)(const struct entry *), \
		int (*compare)(const struct entry **, const struct entry **)

/* `bits` is empty or 64. glob() is told to use the hooks, so its results keep the public names. */
#define LISTING_HOOKS(bits)                                                                     \
	PATH_HOOK(int, scandir##bits, (SCAN_PARAMETERS(dirent##bits)),                          \
		  (path, list, filter, compare))                                                \
	PATH_HOOK(int, scandirat##bits, (int at, SCAN_PARAMETERS(dirent##bits)),                \
		  (at, path, list, filter, compare))                                            \
	static struct dirent##bits *read_listing##bits(void *listing)                           \
	{                                                                                       \
		return readdir##bits(listing);                                                  \
	}                                                                                       \
	EXPORT int glob##bits(const char *pattern, int flags, int (*failed)(const char *, int), \
			      glob##bits##_t *found)                                            \
	{                                                                                       \
		if (!(flags & GLOB_ALTDIRFUNC) && is_device_path(pattern)) {                    \
			flags |= GLOB_ALTDIRFUNC;                                               \
			found->gl_opendir = open_listing;                                       \
			found->gl_readdir = read_listing##bits;                                 \
			found->gl_closedir = close_listing;                                     \
			found->gl_stat = stat##bits;                                            \
			found->gl_lstat = lstat##bits;                                          \
		}                                                                               \
		return NEXT(glob##bits)(pattern, flags, failed, found);                         \
	}

LISTING_HOOKS()
LISTING_HOOKS(64)
