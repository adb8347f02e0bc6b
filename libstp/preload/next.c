// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <dlfcn.h>
#include <errno.h>

#include "hook.h"

void *next_definition(void **cache, const char *name)
{
	int saved_errno = errno;
	void *definition = dlsym(RTLD_NEXT, name);

	stp_write_once(cache, definition);
	errno = saved_errno;
	return definition;
}
