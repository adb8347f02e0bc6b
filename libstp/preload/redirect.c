// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "redirect.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "connection.h"
#include "hook.h"
#include "kernel_files.h"
#include "libstp/control/nodes.h"
#include "libstp/os/cancel.h"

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

/* Whether it leads from a network interface to its RDMA devices. */
static bool is_interface_path(const char *path)
{
	const char *interface = after(after(after(after(path, "sys"), "class"), "net"), "");

	return interface && after(after(strchr(interface, '/'), "device"), "infiniband");
}

bool is_device_path(const char *path)
{
	const char *rest = after(after(path, "dev"), "infiniband");

	if (rest)
		return !*rest || *rest == '/';
	return after(after(after(path, "sys"), "class"), "infiniband") || is_interface_path(path);
}

/* Adds the path's next name to `text`, as far as it fits. Returns the rest of the path. */
static const char *take_name(const char *path, char *text, size_t size)
{
	const char *name = after(path, "");
	size_t length = name ? strcspn(name, "/") : 0, used = strlen(text);

	if (!length || (length == 1 && *name == '.'))
		return "";
	(void)snprintf(text + used, size - used, "%.*s", (int)length, name);
	return name + length;
}

static void split(const char *path, struct device_path *parts)
{
	const char *rest = after(path, "dev");

	*parts = rest ? (struct device_path){ .folder = "/dev/" }
		      : (struct device_path){ .folder = "/sys/class/" };
	if (!rest)
		rest = after(after(path, "sys"), "class");
	rest = take_name(rest, parts->folder, sizeof(parts->folder));
	take_name(rest, parts->entry, sizeof(parts->entry));
}

/* Returns the path within the tree, whose own it leaves in `tree`; or NULL for a kernel's file. */
static const char *find_in_tree(const char *path, char tree[TREE_PATH_SIZE])
{
	STP_NO_CANCEL;
	const char *kernel_device = chosen_kernel_device();
	struct device_path parts;

	if (is_interface_path(path))
		return !kernel_device && NEXT(access)(path, F_OK) && connection_tree(tree) ? path
											   : NULL;
	split(path, &parts);
	if (kernel_device)
		return is_umad_of(&parts, kernel_device) && connection_tree(tree)
			       ? "/" STP_KERNEL_UMAD_NODE
			       : NULL;
	return connection_tree(tree) && !is_left_to_kernel(&parts, tree) ? path : NULL;
}

const char *redirect(const char *path, struct redirection *redirection)
{
	const char *in_tree;
	int saved_errno;

	redirection->tree_length = 0;
	if (likely(!is_device_path(path)) ||
	    strlen(path) >= sizeof(redirection->path) - TREE_PATH_SIZE)
		return path;
	saved_errno = errno;
	redirection->generation = connection_generation();
	in_tree = find_in_tree(path, redirection->path);
	errno = saved_errno;
	if (!in_tree)
		return path;
	redirection->tree_length = strlen(redirection->path);
	memcpy(redirection->path + redirection->tree_length, in_tree, strlen(in_tree) + 1);
	return redirection->path;
}

bool redirection_was_stale(const struct redirection *redirection)
{
	char tree[TREE_PATH_SIZE];

	return errno == ENOENT && connection_tree(tree) &&
	       connection_generation() != redirection->generation;
}

/* libc would follow the link of a tree's descriptor by its text, which is a path in stpd's mounts.
 */
static bool name_opened(const char *path, char name[PATH_MAX])
{
	char link[sizeof(TREE_BY_DESCRIPTOR "2147483647")];
	int fd = NEXT(openat)(AT_FDCWD, path, O_PATH | O_CLOEXEC);
	ssize_t length;

	if (fd < 0)
		return false;
	(void)snprintf(link, sizeof(link), TREE_BY_DESCRIPTOR "%d", fd);
	length = NEXT(readlink)(link, name, PATH_MAX - 1);
	close(fd);
	name[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static char *resolve_once(struct redirection *redirection, char *resolved)
{
	STP_NO_CANCEL;
	char name[PATH_MAX], tree[PATH_MAX];
	const char *shown = name;
	size_t length;

	if (!name_opened(redirection->path, name))
		return NULL;
	redirection->path[redirection->tree_length] = '\0';
	if (!name_opened(redirection->path, tree))
		return NULL;
	length = strlen(tree);
	if (!strncmp(name, tree, length) && name[length] == '/')
		shown += length;
	return resolved ? memcpy(resolved, shown, strlen(shown) + 1) : strdup(shown);
}

char *resolve_in_tree(const char *path, struct redirection *redirection, char *resolved)
{
	char *result;

	do
		result = resolve_once(redirection, resolved);
	while (!result && redirection_was_stale(redirection) &&
	       redirect(path, redirection) != path);
	return result;
}
