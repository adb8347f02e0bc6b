// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "state_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FOLDER_SIZE (PATH_MAX - 2 * NAME_MAX)
#define BOOT_SIZE   sizeof("01234567")

/* How the first network namespace is known: by its inode from Linux 6.18, by its cookie before. */
#define FIRST_NAMESPACE_INODE  0xeffffff9
#define FIRST_NAMESPACE_COOKIE 1

/* The files must not be another machine's too. */
static bool is_local(const char *path)
{
	static const u32 remote[] = {
		NFS_SUPER_MAGIC,  FUSE_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
		CEPH_SUPER_MAGIC, V9FS_MAGIC,	    AFS_FS_MAGIC,     0x0bd00bd0, /* Lustre */
		0x47504653,							  /* GPFS */
		0x19830326,							  /* BeeGFS */
	};
	struct statfs filesystem;

	if (statfs(path, &filesystem))
		return false;
	for (size_t i = 0; i < STP_ARRAY_SIZE(remote); i++) {
		if ((u32)filesystem.f_type == remote[i])
			return false;
	}
	return true;
}

static bool is_own_folder(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       is_local(path);
}

/* Even mkdir() of a folder that exists would wait for a frozen disk. */
static bool choose_folder(char folder[FOLDER_SIZE], const char *parent, const char *name)
{
	char ancestor[FOLDER_SIZE];
	struct stat status;

	if (!parent || *parent != '/' ||
	    snprintf(folder, FOLDER_SIZE, "%s/%s", parent, name) >= FOLDER_SIZE)
		return false;
	if (!lstat(folder, &status))
		return is_own_folder(folder) && !access(folder, W_OK | X_OK);
	memcpy(ancestor, folder, FOLDER_SIZE);
	while (lstat(ancestor, &status)) {
		char *slash = strrchr(ancestor, '/');

		if (errno != ENOENT || !ancestor[1])
			return false;
		slash[slash == ancestor] = '\0';
	}
	return !access(ancestor, W_OK | X_OK) && is_local(ancestor);
}

/* Under sudo or setpriv, $HOME may be somebody else's. */
static const char *own_home(char home[PATH_MAX])
{
	const char *given = getenv("HOME");

	return given && realpath(given, home) && is_own_folder(home) ? home : NULL;
}

static bool find_folder(char folder[FOLDER_SIZE])
{
	char home[PATH_MAX], name[sizeof("stp-4294967295")];

	(void)snprintf(name, sizeof(name), "stp-%u", geteuid());
	return choose_folder(folder, getenv("XDG_STATE_HOME"), "stp") ||
	       choose_folder(folder, own_home(home), ".local/state/stp") ||
	       choose_folder(folder, "/var/tmp", name);
}

void state_path(char path[PATH_MAX], const char *name, const char *extension)
{
	char folder[FOLDER_SIZE];

	*path = '\0';
	if (find_folder(folder))
		(void)snprintf(path, PATH_MAX, "%s/%s.%s", folder, name, extension);
}

static void read_boot(char boot[BOOT_SIZE])
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	if (!file || !fgets(boot, BOOT_SIZE, file))
		(void)snprintf(boot, BOOT_SIZE, "unknown");
	if (file)
		fclose(file);
}

/* Zero for the first one. A cookie, unlike an inode number, is never reused within a boot. */
static u64 namespace_number(void)
{
	int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(u64);
	struct stat status;
	u64 inode = stat("/proc/self/ns/net", &status) ? 0 : status.st_ino;
	u64 cookie;

	if (getsockopt(probe, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &length))
		cookie = inode;
	close(probe);
	return inode == FIRST_NAMESPACE_INODE || cookie == FIRST_NAMESPACE_COOKIE ? 0 : cookie;
}

void state_path_of_device(char path[PATH_MAX], const struct stp_settings *settings,
			  const char *extension)
{
	u64 network = namespace_number();
	char name[NAME_MAX], boot[BOOT_SIZE];
	int length = snprintf(name, sizeof(name), "udp-%u", settings->udp_port);

	read_boot(boot);
	if (network)
		(void)snprintf(name + length, sizeof(name) - length, ".boot-%s.net-%" PRIu64, boot,
			       network);
	*path = '\0';
	if (settings->keep_counters)
		state_path(path, name, extension);
}

int state_dir_make(void)
{
	char folder[FOLDER_SIZE];

	if (!find_folder(folder))
		return -1;
	for (char *slash = folder; slash && access(folder, F_OK);) {
		slash = strchr(slash + 1, '/');
		if (slash)
			*slash = '\0';
		(void)mkdir(folder, 0700);
		if (slash)
			*slash = '/';
	}
	return is_own_folder(folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

DIR *state_dir_open(void)
{
	char folder[FOLDER_SIZE];

	return find_folder(folder) ? opendir(folder) : NULL;
}

void state_dir_prune(void)
{
	DIR *listing = state_dir_open();
	char boot[BOOT_SIZE];
	const struct dirent *entry;

	if (!listing)
		return;
	read_boot(boot);
	while ((entry = readdir(listing))) {
		if (!fnmatch("udp-*.boot-*.net-*", entry->d_name, 0) &&
		    !strstr(entry->d_name, boot))
			unlinkat(dirfd(listing), entry->d_name, 0);
	}
	closedir(listing);
}
