// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "live_counters.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/counters/spool.h"

int live_counters_create(struct live_counters *live, const struct stp_counters *start)
{
	char path[PATH_MAX];

	spool_live_path(path);
	if (!*path || live_file_create(&live->named, path, start)) {
		live->named = (struct live_file){ .fd = -1 };
		return live_file_create(&live->unnamed, "", start);
	}
	/* The lock lasts as long as any mapping of this descriptor, in any process. */
	flock(live->named.fd, LOCK_SH);
	return live_file_create(&live->unnamed, "", &(struct stp_counters){ 0 });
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

bool live_counters_await_writers(const struct live_counters *live)
{
	return is_in_spool(live) && !flock(live->named.fd, LOCK_EX) && is_in_spool(live);
}

void live_counters_unlink(const struct live_counters *live)
{
	char path[PATH_MAX];

	spool_live_path(path);
	if (is_in_spool(live) || live->named.fd < 0)
		unlink(path);
}
