// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A process ends with the last of its own threads, though the device is open, and no sooner. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "../lib/child.h"
#include "../scenario.h"

static struct endpoint own;
static pthread_t first_thread;
static bool has_worked;
static int report[2];

/* It goes no further, since a leak checker would look for the parent's threads. */
static void report_exit(int status, void *unused)
{
	(void)unused;
	check_equal(write(report[1], &has_worked, 1), 1);
	_exit(status);
}

static void use_and_close_device(void)
{
	check_device_works(&own);
	endpoint_close_device(&own);
}

static void open_device(struct endpoint *self)
{
	/* The thread of a closed device must leave the count as it found it. */
	own.gid_index = self->gid_index;
	endpoint_open_device(&own);
	endpoint_close_device(&own);
	endpoint_open_device(&own);
	check_ok(on_exit(report_exit, NULL));
}

static void end_alone(struct endpoint *self)
{
	open_device(self);
	has_worked = true;
	pthread_exit(NULL);
}

static void *outlive_first_thread(void *unused)
{
	check_ok(pthread_join(first_thread, NULL));
	check_device_works(&own);
	has_worked = true;
	return unused;
}

static void end_before_another(struct endpoint *self)
{
	pthread_t thread;

	open_device(self);
	check_ok(atexit(use_and_close_device));
	first_thread = pthread_self();
	check_ok(pthread_create(&thread, NULL, outlive_first_thread, NULL));
	pthread_exit(NULL);
}

static void expect_orderly_exit(struct endpoint *self, void (*body)(struct endpoint *self))
{
	pid_t child = child_start(self, body);
	bool reported = false;

	await_readable(report[0]);
	check_equal(read(report[0], &reported, 1), 1);
	check(reported);
	check_ok(child_wait(child));
	check_silent(report[0]);
}

SCENARIO(single, last_thread_ends)
{
	check_ok(pipe2(report, O_CLOEXEC));
	expect_orderly_exit(self, end_alone);
	expect_orderly_exit(self, end_before_another);
}
