// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "service.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#define EVENTS_PER_WAIT 256

/* A tenth of the requests, at the start, are not measured. */
#define WARM_SHARE 10

struct service {
	const struct options *options;
	const struct transport *transport;
	bool is_client;
	uint64_t each; /* requests on each connection */
	uint64_t done, warm, total;
	double *times;
	double started_at, started_cpu;
	long started_switches;
};

static long context_switches(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_SELF, &usage), "getrusage");
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* A reply is its request, so the client's check covers both ways. */
static uint8_t byte_of(const struct connection *connection, uint64_t number)
{
	return (uint8_t)(number * 7 + connection->fd);
}

static void ask(const struct service *service, struct connection *connection)
{
	const struct timespec pause = { .tv_nsec = 1000L * service->options->pause };

	if (pause.tv_nsec)
		nanosleep(&pause, NULL);
	memset(connection->outgoing, byte_of(connection, connection->sent), service->options->size);
	connection->sent_at = seconds_now();
	service->transport->send(connection);
	connection->sent++;
}

static void take_reply(struct service *service, struct connection *connection, const uint8_t *reply)
{
	service->times[service->done] = seconds_now() - connection->sent_at;
	if (memcmp(reply, connection->outgoing, service->options->size) != 0)
		errx(1, "reply %llu is not its request", (unsigned long long)connection->received);
	if (connection->sent < service->each)
		ask(service, connection);
}

static void serve(struct service *service, struct connection *connection)
{
	const uint8_t *message = service->transport->receive(connection);

	if (!message)
		return;
	if (service->is_client) {
		take_reply(service, connection, message);
	} else {
		memcpy(connection->outgoing, message, service->options->size);
		service->transport->send(connection);
	}
	connection->received++;
	if (++service->done != service->warm)
		return;
	service->started_at = seconds_now();
	service->started_cpu = seconds_of(CLOCK_PROCESS_CPUTIME_ID);
	service->started_switches = context_switches();
}

static void serve_by_epoll(struct service *service, struct connection **connections)
{
	struct epoll_event events[EVENTS_PER_WAIT];
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	for (uint32_t i = 0; i < service->options->num_qps; i++)
		must(epoll_ctl(epoll, EPOLL_CTL_ADD, connections[i]->fd,
			       &(struct epoll_event){ EPOLLIN, { .ptr = connections[i] } }),
		     "epoll_ctl");
	while (service->done < service->total) {
		int count = epoll_wait(epoll, events, EVENTS_PER_WAIT, -1);

		for (int i = 0; i < count; i++)
			serve(service, events[i].data.ptr);
	}
}

static void report(struct service *service)
{
	uint64_t count = service->total - service->warm;
	double *times = service->times + service->warm;

	printf("%12s %12s %10s %10s", "requests", "requests/s", "cpu us", "switches");
	printf(service->is_client ? " %10s %10s\n" : "\n", "median us", "p99 us");
	printf("%12llu %12.0f %10.3f %10.3f", (unsigned long long)count,
	       (double)count / (seconds_now() - service->started_at),
	       (seconds_of(CLOCK_PROCESS_CPUTIME_ID) - service->started_cpu) * 1e6 / (double)count,
	       (double)(context_switches() - service->started_switches) / (double)count);
	if (service->is_client) {
		sort_times(times, count);
		printf(" %10.3f %10.3f", times[count / 2] * 1e6 / 2,
		       times[count * 99 / 100] * 1e6 / 2);
	}
	printf("\n");
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

void run_service(const struct options *options, const char *server, const char *port)
{
	struct service service = {
		.options = options,
		.transport = options->uses_tcp ? &tcp_transport : &verbs_transport,
		.is_client = server,
		.each = options->count / options->num_qps + 2,
	};
	static struct connection **connections; /* they last until the program ends */

	service.total = service.each * options->num_qps;
	service.warm = service.total / WARM_SHARE + 1;
	service.times = must_have(calloc(service.total, sizeof(double)), "calloc");
	raise_descriptor_limit();
	connections = service.transport->open(options, server, port);
	for (uint32_t i = 0; server && i < options->num_qps; i++)
		ask(&service, connections[i]);
	if (options->uses_epoll)
		serve_by_epoll(&service, connections);
	while (service.done < service.total)
		serve(&service, connections[0]);
	report(&service);
	service.transport->close(connections[0], server);
	free(service.times);
}
