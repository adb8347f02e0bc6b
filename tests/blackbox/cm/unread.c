// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cm-unread STPD_PID: what it costs to be rid of an ID must not grow with other IDs' events. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "link.h"

#define FEW	    300
#define MANY	    20000
#define MOST_GROWTH 30 /* a switch to stpd for each ID gives 4, and a walk of the others 250 */
#define MOST_SLEEPS 30 /* for each ID; waiting in vain for the fetching thread takes over 100 */

static struct rdma_event_channel *channel, *other_channel;
static clockid_t daemon_clock;

static struct rdma_cm_id *id_with_event(void)
{
	struct rdma_cm_id *id = new_id(channel, RDMA_PS_UDP);

	MUST(rdma_resolve_addr(id, NULL, ip_address("127.0.0.1", 1), RESOLVE_TIMEOUT_MS));
	return id;
}

static double seconds_of(clockid_t clock)
{
	struct timespec time;

	MUST(clock_gettime(clock, &time));
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Binding waits for stpd, which by then has done all that it was asked before. */
static double processor_seconds(void)
{
	struct rdma_cm_id *id = new_id(other_channel, RDMA_PS_UDP);

	MUST(rdma_bind_addr(id, ip_address("0.0.0.0", 0)));
	drop_id(id);
	return seconds_of(daemon_clock) + seconds_of(CLOCK_PROCESS_CPUTIME_ID);
}

static void migrate(struct rdma_cm_id *id)
{
	MUST(rdma_migrate_id(id, other_channel));
}

static double cost_of(void (*step)(struct rdma_cm_id *id))
{
	struct rdma_cm_id *ids[FEW];
	double before;

	for (int i = 0; i < FEW; i++)
		ids[i] = id_with_event();
	before = processor_seconds();
	for (int i = 0; i < FEW; i++)
		step(ids[i]);
	return processor_seconds() - before;
}

/* Busy processors only ever add to it. */
static double least_cost_of(void (*step)(struct rdma_cm_id *id))
{
	double least = cost_of(step);

	for (int round = 0; round < 4; round++) {
		double cost = cost_of(step);

		least = cost < least ? cost : least;
	}
	return least;
}

static void expect_no_growth(const char *what, double before, double after)
{
	if (after > MOST_GROWTH * before)
		errx(1, "%s took %f s of processor time, and then %f s", what, before, after);
}

static void *destroy_beside_an_idle_fetcher(void *unused)
{
	struct rusage usage;

	cost_of(drop_id);
	MUST(getrusage(RUSAGE_THREAD, &usage));
	if (usage.ru_nvcsw > (long)FEW * MOST_SLEEPS)
		errx(1, "the thread slept %ld times", usage.ru_nvcsw);
	return unused;
}

/* A call to stpd costs several times more or less as the scheduler moves the two about. */
static void share_a_processor(pid_t daemon)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	MUST(sched_setaffinity(0, sizeof(one), &one));
	MUST(sched_setaffinity(daemon, sizeof(one), &one));
}

int main(int argc, char **argv)
{
	double destroying, migrating;
	pid_t daemon = argc == 2 ? (pid_t)strtol(argv[1], NULL, 0) : 0;
	pthread_t thread;

	if (!daemon || clock_getcpuclockid(daemon, &daemon_clock))
		errx(2, "usage: cm-unread STPD_PID");
	channel = open_channel();
	other_channel = open_channel();
	id_with_event();
	await_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(pthread_create(&thread, NULL, destroy_beside_an_idle_fetcher, NULL));
	MUST(pthread_join(thread, NULL));

	share_a_processor(daemon);
	destroying = least_cost_of(drop_id);
	migrating = least_cost_of(migrate);
	for (int i = 0; i < MANY; i++)
		id_with_event();
	expect_no_growth("destroying", destroying, least_cost_of(drop_id));
	expect_no_growth("migrating", migrating, least_cost_of(migrate));
	return 0;
}
