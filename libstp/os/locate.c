// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/locate.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *own_file(void)
{
	struct link_map *object;
	Dl_info info;

	/* The main program has no name in the link map, and dli_fname is then merely argv[0]. */
	if (dladdr1((void *)own_file, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
		return object->l_name;
	return "/proc/self/exe";
}

static void drop_last_component(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
}

/* STP_BIN_DIR and the others are relative to the prefix. A build folder has only bin and lib. */
static const char *const own_folders[] = { "/" STP_MODULE_DIR, "/" STP_LIB_DIR, "/" STP_BIN_DIR };
static const struct {
	const char *installed, *built;
} places[] = {
	[STP_PROGRAMS] = { STP_BIN_DIR, "bin" },
	[STP_MODULES] = { STP_MODULE_DIR, "lib" },
};

/* Returns the length of the prefix under which `here` would have been installed, or -1. */
static int prefix_length(const char *here)
{
	for (size_t i = 0; i < sizeof(own_folders) / sizeof(*own_folders); i++) {
		int length = (int)strlen(here) - (int)strlen(own_folders[i]);

		if (length >= 0 && !strcmp(here + length, own_folders[i]))
			return length;
	}
	return -1;
}

static bool exists(char path[PATH_MAX], const char *top, int top_length, const char *folder,
		   const char *name)
{
	return top_length >= 0 &&
	       snprintf(path, PATH_MAX, "%.*s/%s%s%s", top_length, top, folder, *folder ? "/" : "",
			name) < PATH_MAX &&
	       !access(path, F_OK);
}

int stp_locate(enum stp_place place, const char *name, char path[PATH_MAX])
{
	char *here = realpath(own_file(), NULL);
	int parent_length;
	bool found;

	if (!here)
		return -errno;
	drop_last_component(here);
	parent_length = *here ? (int)(strrchr(here, '/') - here) : 0;
	found = exists(path, here, prefix_length(here), places[place].installed, name) ||
		exists(path, here, parent_length, places[place].built, name) ||
		exists(path, here, (int)strlen(here), "", name);
	free(here);
	return found ? 0 : -ENOENT;
}
