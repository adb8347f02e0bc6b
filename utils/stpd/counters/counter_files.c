// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "counter_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "libstp/control/nodes.h"
#include "libstp/os/fds.h"
#include "utils/stpd/base/loop.h"

#define PORT  "sys/class/infiniband/" STP_USER_DEVICE_FORMAT "/ports/1"
#define DRAFT "../../../../../../counter"

/* Only where the filesystem gives no leases, or descriptors have run out. */
#define FALLBACK_PERIOD STP_SEC

struct counter_files {
	struct stp_list node;
	struct counter_source source;
	int port;
	int leased[NUM_COUNTER_FILES];
	bool lease_was_refused[NUM_COUNTER_FILES];
	u64 shown[NUM_COUNTER_FILES];
};

static struct stp_list all = { &all, &all };
static struct timer fallback;

static void name_file(int index, char path[NAME_MAX])
{
	if (index < STP_NUM_SYSFS_PORT_COUNTERS)
		(void)snprintf(path, NAME_MAX, "counters/%s", stp_port_counter_info[index].name);
	else
		(void)snprintf(path, NAME_MAX, "hw_counters/%s",
			       stp_counter_info[index - STP_NUM_SYSFS_PORT_COUNTERS].name);
}

static void read_rail(void *rail, u64 values[NUM_COUNTER_FILES])
{
	struct stp_pma *pma = rail_counters_pma(rail);
	struct stp_counters totals;

	stp_pma_sample(pma);
	for (int i = 0; i < STP_NUM_SYSFS_PORT_COUNTERS; i++)
		values[i] = stp_port_counter_in_units(&pma->totals, i);
	rail_counters_read(rail, &totals);
	memcpy(values + STP_NUM_SYSFS_PORT_COUNTERS, totals.value, sizeof(totals.value));
}

struct counter_source counter_source_of(struct rail_counters *rail)
{
	return (struct counter_source){ read_rail, rail };
}

/* The line is never shorter than the last but at a wrap, and the file is never empty. */
static bool write_value(int fd, u64 value)
{
	char text[sizeof("18446744073709551615\n")];
	int length = snprintf(text, sizeof(text), "%" PRIu64 "\n", value);

	return pwrite(fd, text, length, 0) == length && !ftruncate(fd, length);
}

/* Returns the new file's descriptor. */
static int replace(struct counter_files *files, int index, u64 value)
{
	char path[NAME_MAX];
	int fd;

	name_file(index, path);
	unlinkat(files->port, DRAFT, 0);
	fd = openat(files->port, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    STP_COUNTER_FILE_MODE);
	if (fd < 0)
		return -errno;
	files->shown[index] = value;
	files->lease_was_refused[index] = fcntl(fd, F_SETLEASE, F_WRLCK);
	if (files->lease_was_refused[index])
		timer_start(&fallback, FALLBACK_PERIOD);
	if (!write_value(fd, value) || renameat(files->port, DRAFT, files->port, path))
		return stp_close_failed(fd);
	return fd;
}

/* Those who wait get the old file. No lease can be had on an open file, so it needs a successor. */
static void renew(struct counter_files *files, int index, u64 value)
{
	int old = files->leased[index];

	if (old >= 0 && files->lease_was_refused[index] && files->shown[index] == value) {
		timer_start(&fallback, FALLBACK_PERIOD);
		return;
	}
	files->leased[index] = replace(files, index, value);
	if (files->leased[index] < 0 && files->leased[index] != -ENOENT)
		timer_start(&fallback, FALLBACK_PERIOD);
	if (old >= 0) {
		write_value(old, value);
		close(old);
	}
}

/* The values are read after the leases, so none is older than the open() that waits for it. */
static void renew_device(struct counter_files *files)
{
	bool is_due[NUM_COUNTER_FILES], is_any_due = false;
	u64 values[NUM_COUNTER_FILES];

	for (int i = 0; i < NUM_COUNTER_FILES; i++) {
		is_due[i] = fcntl(files->leased[i], F_GETLEASE) != F_WRLCK;
		is_any_due |= is_due[i];
	}
	if (!is_any_due)
		return;
	files->source.read(files->source.device, values);
	for (int i = 0; i < NUM_COUNTER_FILES; i++) {
		if (is_due[i])
			renew(files, i, values[i]);
	}
}

static void renew_unleased(struct timer *timer)
{
	struct counter_files *files;

	(void)timer;
	stp_list_for_each(files, &all, node)
		renew_device(files);
}

static void lease_broken(struct watch *watch)
{
	struct signalfd_siginfo taken;

	if (read(watch->fd, &taken, sizeof(taken)) > 0)
		renew_unleased(NULL);
}

int counter_files_start(void)
{
	static struct watch breaks = { .ready = lease_broken };
	sigset_t set;

	timer_init(&fallback, renew_unleased);
	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	sigprocmask(SIG_BLOCK, &set, NULL);
	breaks.fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return breaks.fd < 0 ? -errno : watch_start(&breaks, EPOLLIN);
}

static int populate(struct counter_files *files, const char *tree, u32 number)
{
	u64 values[NUM_COUNTER_FILES];
	char port[PATH_MAX];

	(void)snprintf(port, sizeof(port), "%s/" PORT, tree, number);
	files->port = open(port, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (files->port < 0 || mkdirat(files->port, "counters", 0755) ||
	    mkdirat(files->port, "hw_counters", 0755))
		return -errno;
	files->source.read(files->source.device, values);
	for (int i = 0; i < NUM_COUNTER_FILES; i++) {
		files->leased[i] = replace(files, i, values[i]);
		if (files->leased[i] < 0)
			return files->leased[i];
	}
	return 0;
}

int counter_files_create(const char *tree, u32 number, struct counter_source source,
			 struct counter_files **created)
{
	struct counter_files *files = malloc(sizeof(*files));
	int error;

	if (!files)
		return -ENOMEM;
	for (int i = 0; i < NUM_COUNTER_FILES; i++)
		files->leased[i] = -1;
	stp_list_append(&all, &files->node);
	files->source = source;
	error = populate(files, tree, number);
	if (error)
		counter_files_release(files);
	else
		*created = files;
	return error;
}

void counter_files_release(struct counter_files *files)
{
	if (!files)
		return;
	for (int i = 0; i < NUM_COUNTER_FILES; i++) {
		if (files->leased[i] >= 0)
			close(files->leased[i]);
	}
	if (files->port >= 0)
		close(files->port);
	stp_list_remove(&files->node);
	free(files);
}
