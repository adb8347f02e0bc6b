// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "redirect.h"

#include <string.h>

#include "connection.h"

/* Matches one or more slashes, any "./" and then `name`. Returns the rest, or NULL. */
static const char *after(const char *path, const char *name)
{
	if (!path || *path != '/')
		return NULL;
	while (*path == '/' || (path[0] == '.' && path[1] == '/'))
		path++;
	for (; *name; name++, path++) {
		if (*path != *name)
			return NULL;
	}
	return path;
}

bool is_device_path(const char *path)
{
	const char *rest = after(after(path, "dev"), "infiniband");

	if (rest)
		return !*rest || *rest == '/';
	return after(after(after(path, "sys"), "class"), "infiniband");
}

const char *redirect(const char *path, struct redirection *redirection)
{
	size_t size;

	redirection->tree_length = 0;
	if (likely(!is_device_path(path)))
		return path;
	size = strlen(path) + 1;
	if (size > sizeof(redirection->path) - TREE_PATH_SIZE ||
	    !connection_tree(redirection->path))
		return path;
	redirection->tree_length = strlen(redirection->path);
	memcpy(redirection->path + redirection->tree_length, path, size);
	return redirection->path;
}

void redirect_undo(char *resolved, const struct redirection *redirection)
{
	size_t length = redirection->tree_length;

	if (resolved && length && !strncmp(resolved, redirection->path, length) &&
	    resolved[length] == '/')
		memmove(resolved, resolved + length, strlen(resolved + length) + 1);
}
