// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/os/locate.h"
#include "libstp/os/log.h"

/* libibverbs completes this with its own suffix, such as -rdmav34.so. */
#define PROVIDER_STEM "libstp"

static bool has_entry(const char *list, const char *entry)
{
	size_t length = strlen(entry);

	for (const char *at = strstr(list, entry); at; at = strstr(at + 1, entry)) {
		if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[length]))
			return true;
	}
	return false;
}

/* Adds to a list that is separated by colons, after the user's entries and only once. */
static bool append(const char *variable, const char *entry)
{
	const char *list = getenv(variable);
	char *longer;
	bool done;

	if (!list)
		list = "";
	if (has_entry(list, entry))
		return true;
	done = asprintf(&longer, "%s%s%s", list, *list ? ":" : "", entry) >= 0;
	if (done) {
		done = !setenv(variable, longer, 1);
		free(longer);
	}
	if (!done)
		stp_complain("cannot set %s: %m", variable);
	return done;
}

static bool append_file(const char *variable, const char *folder, const char *name)
{
	char path[PATH_MAX + NAME_MAX];

	(void)snprintf(path, sizeof(path), "%s/%s", folder, name);
	return append(variable, path);
}

static bool add_preload(const char *folder)
{
	/* A space separates the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
	if (strchr(folder, ' '))
		return append("LD_LIBRARY_PATH", folder) && append("LD_PRELOAD", STP_PRELOAD);
	return append_file("LD_PRELOAD", folder, STP_PRELOAD);
}

bool environment_add_device(void)
{
	char folder[PATH_MAX];

	if (stp_locate(STP_MODULES, STP_PRELOAD, folder)) {
		stp_complain("cannot find " STP_PRELOAD ", which is installed with stp-run");
		return false;
	}
	*strrchr(folder, '/') = '\0';
	if (strpbrk(folder, ":;")) {
		stp_complain(
			"cannot load libraries from '%s': move them to a path with no ':' or ';'",
			folder);
		return false;
	}

	/* AddressSanitizer would otherwise refuse to run behind any preloaded library. */
	return add_preload(folder) && append_file("RDMAV_DRIVERS", folder, PROVIDER_STEM) &&
	       append("ASAN_OPTIONS", "verify_asan_link_order=0");
}
