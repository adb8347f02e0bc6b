// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "endpoint.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

uint64_t setting_or(const char *name, uint64_t usual)
{
	const char *setting = getenv(name);

	return setting ? strtoull(setting, NULL, 10) : usual;
}

static int timeout_seconds(void)
{
	return (int)setting_or("STP_TEST_TIMEOUT", 50);
}

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

long sleeps_so_far(void)
{
	struct rusage usage;

	check_ok(getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw;
}

time_t new_deadline(void)
{
	return seconds_now() + timeout_seconds();
}

void check_deadline(time_t deadline, const char *awaited)
{
	if (seconds_now() > deadline)
		fail("gave up waiting for %s", awaited);
}

void await_readable(int fd)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };

	check_equal(poll(&watch, 1, timeout_seconds() * 1000), 1);
}

void check_silent(int fd)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };

	check_equal(poll(&watch, 1, 0), 0);
}

static int meet_peer(bool initiator, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	time_t deadline = new_deadline();
	int accepted;

	check(fd >= 0 && strlen(path) < sizeof(address.sun_path));
	memcpy(address.sun_path, path, strlen(path));
	if (initiator) {
		while (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
			check_deadline(deadline, "the target to listen");
			usleep(1000);
		}
		return fd;
	}

	check(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1));
	await_readable(fd);
	accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
	check(accepted >= 0);
	close(fd);
	unlink(path);
	return accepted;
}

/* Linked with -lstp, a program finds ours behind the others. */
static struct ibv_device *choose_device(struct ibv_device **devices)
{
	for (struct ibv_device **device = devices; *device; device++)
		if (!strncmp(ibv_get_device_name(*device), "stp", 3))
			return *device;
	return devices[0];
}

void endpoint_open_device(struct endpoint *self)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device_attr_ex attr;
	struct ibv_port_attr port;

	check(devices && devices[0]);
	self->context = ibv_open_device(choose_device(devices));
	check(self->context);
	ibv_free_device_list(devices);

	self->pd = ibv_alloc_pd(self->context);
	check(self->pd);
	check_ok(ibv_query_port(self->context, PORT_NUMBER, &port));
	check_equal(port.state, IBV_PORT_ACTIVE);
	self->mtu = port.active_mtu;
	check_ok(ibv_query_device_ex(self->context, NULL, &attr));
	self->pins_memory = !(attr.odp_caps.general_caps & IBV_ODP_SUPPORT);
}

static sigset_t resume_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	return set;
}

void endpoint_open(struct endpoint *self, const char *socket_path)
{
	uint64_t our_pid = getpid(), their_pid;
	sigset_t resume = resume_signal();

	check(!sigprocmask(SIG_BLOCK, &resume, NULL));
	self->control = meet_peer(self->initiator, socket_path);
	endpoint_open_device(self);

	/* Pairs that run side by side must not send the same bytes. */
	exchange(self, &our_pid, &their_pid, sizeof(our_pid));
	self->next_seed = (self->initiator ? our_pid : their_pid) << 32;
}

union ibv_gid endpoint_gid(const struct endpoint *self)
{
	union ibv_gid gid;

	check_ok(ibv_query_gid(self->context, PORT_NUMBER, self->gid_index, &gid));
	return gid;
}

void endpoint_close_device(struct endpoint *self)
{
	check_ok(ibv_dealloc_pd(self->pd));
	check_ok(ibv_close_device(self->context));
}

void endpoint_close(struct endpoint *self)
{
	endpoint_close_device(self);
	close(self->control);
}

void exchange(struct endpoint *self, const void *ours, void *theirs, size_t length)
{
	if (send(self->control, ours, length, MSG_NOSIGNAL) != (ssize_t)length ||
	    recv(self->control, theirs, length, MSG_TRUNC) != (ssize_t)length)
		fail("the peer has gone, or is out of step");
}

void barrier(struct endpoint *self)
{
	char token = 0;

	exchange(self, &token, &token, sizeof(token));
}

uint64_t new_seed(struct endpoint *self)
{
	return self->next_seed++;
}

void pause_for_harness(const char *details)
{
	sigset_t resume = resume_signal();
	int received;

	printf("paused %d %s\n", getpid(), details);
	check_ok(sigwait(&resume, &received));
}

void expect_async_event(struct endpoint *self, enum ibv_event_type type, const void *element)
{
	struct ibv_async_event event;

	await_readable(self->context->async_fd);
	check_ok(ibv_get_async_event(self->context, &event));
	check_equal(event.event_type, type);
	check(!element || event.element.qp == element);
	ibv_ack_async_event(&event);
}
