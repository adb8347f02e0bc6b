// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "pipeline.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "address.h"
#include "libstp/os/cancel.h"
#include "libstp/os/threads.h"
#include "listener.h"

#define DEPTH 4

/* After a failure, long enough for the runner to meet the same one and act on it. */
#define SENDS_BY_RUNNER 1024

struct job {
	int fd; /* negative to end the thread */
	u32 packets;
	struct msghdr message;
	union stp_sockaddr to;
	_Alignas(struct cmsghdr) char ancillary[STP_MAX_SEND_ANCILLARY];
	struct iovec iov[STP_RUN_SPANS];
	u8 staging[STP_MAX_DATAGRAM];
};

struct stp_pipeline {
	pthread_t thread;
	int cpu;
	sem_t vacant, waiting;
	u32 offered;
	u32 failed_packets;
	u32 bypass;
	struct job jobs[DEPTH];
};

static void await(sem_t *semaphore)
{
	STP_NO_CANCEL;

	while (sem_wait(semaphore))
		;
}

static void *run(void *argument)
{
	struct stp_pipeline *pipeline = argument;

	prctl(PR_SET_NAME, "stp-emit");
	for (u32 done = 0;; done++) {
		const struct job *job = &pipeline->jobs[done % DEPTH];

		await(&pipeline->waiting);
		if (job->fd < 0)
			return NULL;
		if (stp_sys_sendmsg(job->fd, &job->message, MSG_DONTWAIT) < 0)
			__atomic_fetch_add(&pipeline->failed_packets, job->packets,
					   __ATOMIC_RELAXED);
		sem_post(&pipeline->vacant);
	}
}

static struct job *next_job(struct stp_pipeline *pipeline)
{
	await(&pipeline->vacant);
	return &pipeline->jobs[pipeline->offered++ % DEPTH];
}

void stp_pipeline_drain(struct stp_pipeline *pipeline)
{
	for (int i = 0; pipeline && i < DEPTH; i++)
		await(&pipeline->vacant);
	for (int i = 0; pipeline && i < DEPTH; i++)
		sem_post(&pipeline->vacant);
}

static void copy_send(struct job *job, const struct stp_send *send)
{
	const struct msghdr *message = send->message;

	job->fd = send->fd;
	job->packets = send->packets;
	job->message = *message;
	job->message.msg_name = memcpy(&job->to, message->msg_name, message->msg_namelen);
	job->message.msg_control =
		memcpy(job->ancillary, message->msg_control, message->msg_controllen);
	job->message.msg_iov = job->iov;
	memcpy(job->staging, send->staging, send->staged);
	for (size_t i = 0; i < message->msg_iovlen; i++) {
		uintptr_t offset =
			(uintptr_t)message->msg_iov[i].iov_base - (uintptr_t)send->staging;

		job->iov[i] = message->msg_iov[i];
		if (offset < send->staged)
			job->iov[i].iov_base = job->staging + offset;
	}
}

bool stp_pipeline_offer(struct stp_pipeline *pipeline, struct stp_engine *engine,
			const struct stp_send *send)
{
	if (stp_read_once(&pipeline->failed_packets)) {
		stp_pipeline_drain(pipeline);
		stp_count(engine, STP_CTR_TX_DISCARDS, pipeline->failed_packets);
		pipeline->failed_packets = 0;
		pipeline->bypass = SENDS_BY_RUNNER;
	}
	if (pipeline->bypass) {
		pipeline->bypass--;
		return false;
	}
	copy_send(next_job(pipeline), send);
	sem_post(&pipeline->waiting);
	return true;
}

static void stop(struct stp_pipeline *pipeline)
{
	next_job(pipeline)->fd = -1;
	sem_post(&pipeline->waiting);
	stp_thread_join(pipeline->thread);
	free(pipeline);
}

static int start(struct stp_pipeline **started, int cpu)
{
	struct stp_pipeline *pipeline = cpu < CPU_SETSIZE ? calloc(1, sizeof(*pipeline)) : NULL;
	cpu_set_t cpus;
	int error;

	if (!pipeline)
		return cpu < CPU_SETSIZE ? -ENOMEM : -EINVAL;
	pipeline->cpu = cpu;
	sem_init(&pipeline->vacant, 0, DEPTH);
	sem_init(&pipeline->waiting, 0, 0);
	error = stp_thread_spawn(&pipeline->thread, run, pipeline);
	if (error) {
		free(pipeline);
		return error;
	}
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	error = -pthread_setaffinity_np(pipeline->thread, sizeof(cpus), &cpus);
	if (error)
		stop(pipeline);
	else
		*started = pipeline;
	return error;
}

int stp_pipeline_bind(struct stp_pipeline **pipeline, int cpu)
{
	if (*pipeline && (*pipeline)->cpu == cpu)
		return 0;
	if (*pipeline)
		stop(*pipeline);
	*pipeline = NULL;
	return cpu < 0 ? 0 : start(pipeline, cpu);
}
