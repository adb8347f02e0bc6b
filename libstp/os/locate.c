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

static bool exists(const char *path, int length)
{
	return length < PATH_MAX && !access(path, F_OK);
}

int stp_locate(const char *folder, const char *name, char path[PATH_MAX])
{
	char *here = realpath(own_file(), NULL);
	int parent_length;
	bool found;

	if (!here)
		return -errno;
	drop_last_component(here);
	parent_length = *here ? (int)(strrchr(here, '/') - here) : 0;
	found = exists(path,
		       snprintf(path, PATH_MAX, "%.*s/%s/%s", parent_length, here, folder, name)) ||
		exists(path, snprintf(path, PATH_MAX, "%s/%s", here, name));
	free(here);
	return found ? 0 : -ENOENT;
}
