/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A request-and-reply service, whose code is the same over verbs and over TCP. */
#ifndef STP_PERF_SERVICE_H
#define STP_PERF_SERVICE_H

#include "perf.h"

/* It has at most one message on its way. */
struct connection {
	int fd; /* readable when a message may have come */
	uint8_t *outgoing;
	uint64_t sent, received;
	double sent_at;
};

/* Any failure ends the program. */
struct transport {
	/* `server` is NULL on the server. Descriptors block unless the options say epoll. */
	struct connection **(*open)(const struct options *options, const char *server,
				    const char *port);
	void (*send)(struct connection *connection);
	/* The next message, good until the next send; or NULL, if the descriptor does not block. */
	const uint8_t *(*receive)(struct connection *connection);
	/* Waits until the other end is done too. */
	void (*close)(struct connection *first, bool is_client);
};

extern const struct transport verbs_transport, tcp_transport;

void run_service(const struct options *options, const char *server, const char *port);

#endif
