// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "live_counters.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/counters/spool.h"

static int inherit(struct live_counters *live, const struct stp_fds *files)
{
	int error = live_file_adopt(&live->unnamed, files->fd[0]);

	live->named = (struct live_file){ .fd = -1 };
	return !error && files->count > 1 ? live_file_adopt(&live->named, files->fd[1]) : error;
}

int live_counters_open(struct live_counters *live, const struct stp_fds *inherited,
		       const struct stp_counters *start)
{
	char path[PATH_MAX];

	if (inherited->count)
		return inherit(live, inherited);
	spool_live_path(path);
	if (!*path || (live_file_adopt(&live->named, open(path, O_RDWR | O_CLOEXEC)) &&
		       live_file_create(&live->named, path, start))) {
		live->named = (struct live_file){ .fd = -1 };
		return live_file_create(&live->unnamed, "", start);
	}
	/* The lock lasts as long as any mapping of this descriptor, in any process. */
	flock(live->named.fd, LOCK_SH);
	return live_file_create(&live->unnamed, "", &(struct stp_counters){ 0 });
}

struct stp_fds live_counters_files(const struct live_counters *live)
{
	return (struct stp_fds){ live->named.fd < 0 ? 1 : 2, { live->unnamed.fd, live->named.fd } };
}

int live_counters_reserve(struct live_counters *live, u32 slot, struct live_file **set)
{
	*set = live->named.fd >= 0 && !live_file_reserve(&live->named, slot) ? &live->named
									     : &live->unnamed;
	return live_file_reserve(*set, slot);
}

void live_counters_sum(const struct live_counters *live, struct stp_counters *sum)
{
	*sum = (struct stp_counters){ 0 };
	live_file_add(&live->named, sum);
	live_file_add(&live->unnamed, sum);
}

void live_counters_end(const struct live_counters *live)
{
	flock(live->named.fd, LOCK_UN);
}

void live_counters_become_reader(struct live_counters *live)
{
	if (live->named.fd >= 0)
		live_file_reopen(&live->named);
}

void live_counters_catch_up(struct live_counters *live)
{
	live_file_catch_up(&live->named);
	live_file_catch_up(&live->unnamed);
}

static bool is_in_spool(const struct live_counters *live)
{
	struct stat status;

	return !fstat(live->named.fd, &status) && status.st_nlink;
}

/* The one saver that waits for a spool has locked the byte that the spool's inode numbers. */
static bool set_waiting(const struct live_counters *live, int spool, short type)
{
	struct flock byte = { .l_type = type,
			      .l_start = (off_t)(stp_file_id(spool).inode % INT32_MAX),
			      .l_len = 1 };

	return !fcntl(live->named.fd, F_OFD_SETLK, &byte);
}

bool live_counters_await_writers(const struct live_counters *live, int spool)
{
	bool have_ended = !is_in_spool(live) || !flock(live->named.fd, LOCK_EX | LOCK_NB);

	if (!have_ended && set_waiting(live, spool, F_WRLCK)) {
		have_ended = !flock(live->named.fd, LOCK_EX);
		set_waiting(live, spool, F_UNLCK);
	}
	flock(live->named.fd, LOCK_UN);
	return have_ended;
}

void live_counters_unlink(const struct live_counters *live)
{
	char path[PATH_MAX];

	spool_live_path(path);
	if (is_in_spool(live) || live->named.fd < 0)
		unlink(path);
}
