// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *explain(void)
{
	return errno == EEXIST ? "it exists already; --replace replaces it" : strerror(errno);
}

static bool is_plain_name(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static bool choose_interim_name(struct store *store)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) < 0)
		return false;
	(void)snprintf(store->interim_name, sizeof(store->interim_name), ".stpcp-%016" PRIx64,
		       number);
	return true;
}

/* A file with no name vanishes however we die, but not every file system has them. */
static bool create(struct store *store)
{
	mode_t mode = store->offer.mode & ACCESSPERMS;

	store->fd = openat(store->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (store->fd < 0 && errno == EOPNOTSUPP && choose_interim_name(store))
		store->fd = openat(store->directory, store->interim_name,
				   O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	return store->fd >= 0;
}

static int compare_inodes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(ino_t));
}

/* By inode, since a file system may take two names for the same. */
static bool remember(struct store *store)
{
	ino_t *inode = malloc(sizeof(*inode)), **entry = NULL;
	struct stat status;

	if (inode && !fstat(store->fd, &status)) {
		*inode = status.st_ino;
		entry = tsearch(inode, &store->committed, compare_inodes);
	}
	if (!entry || *entry != inode)
		free(inode);
	return entry;
}

const char *store_open(struct store *store, const struct message *offer)
{
	struct stat existing;

	store->offer = *offer;
	if (!is_plain_name(offer->text))
		return "that is not the name of a file in the directory";
	if (!fstatat(store->directory, offer->text, &existing, AT_SYMLINK_NOFOLLOW)) {
		if (tfind(&existing.st_ino, &store->committed, compare_inodes))
			return "another file of that name has just been copied";
		errno = S_ISDIR(existing.st_mode) ? EISDIR : EEXIST;
		if (errno == EISDIR || !(offer->flags & MESSAGE_REPLACE))
			return explain();
	}
	return create(store) && !ftruncate(store->fd, (off_t)offer->length) ? NULL : explain();
}

const char *store_reserve(const struct store *store, uint64_t offset, uint64_t length)
{
	if (!length || length > store->offer.length || offset > store->offer.length - length)
		return "data lies outside the file";
	if (fallocate(store->fd, 0, (off_t)offset, (off_t)length) && errno != EOPNOTSUPP)
		return explain();
	return NULL;
}

static bool link_as(const struct store *store, const char *name)
{
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/self/fd/%d", store->fd);
	return !linkat(AT_FDCWD, path, store->directory, name, AT_SYMLINK_FOLLOW);
}

static bool give_name(struct store *store)
{
	bool replaces = store->offer.flags & MESSAGE_REPLACE;
	const char *name = store->offer.text;

	if (!*store->interim_name) {
		if (link_as(store, name))
			return true;
		if (!replaces || !choose_interim_name(store) ||
		    !link_as(store, store->interim_name))
			return false;
	}
	if (!renameat2(store->directory, store->interim_name, store->directory, name,
		       replaces ? 0 : RENAME_NOREPLACE))
		return true;
	/* NFS renames with no flag, but its links refuse to replace. */
	return errno == EINVAL && link_as(store, name);
}

const char *store_commit(struct store *store)
{
	if (fsync(store->fd) || !give_name(store) || !remember(store) || fsync(store->directory))
		return explain();
	return NULL;
}

void store_close(struct store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	if (*store->interim_name)
		unlinkat(store->directory, store->interim_name, 0);
	store->fd = -1;
	*store->interim_name = '\0';
}

void store_forget(struct store *store)
{
	tdestroy(store->committed, free);
	store->committed = NULL;
}
