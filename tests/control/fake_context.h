/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A context as stpd sees one, with no engine behind it. */
#ifndef TESTS_CONTROL_FAKE_CONTEXT_H
#define TESTS_CONTROL_FAKE_CONTEXT_H

#include "fixture.h"

struct fake_context {
	int socket;
	int events;
	int udp; /* -1 if stpd does not have the port */
	u64 id;
	u32 qpn; /* the first of its block */
	int port_error;
	struct stp_context_page *page;
	struct stp_counters *counters;
	const struct stp_port_page *port;
};

/* Makes the descriptors that OPEN sends, and returns the context's end of the event socket. */
int make_open_fds(struct stp_fds *fds);

/* Returns stpd's answer. `request` may be NULL, and its type is filled in. */
int fake_try_open(struct fake_context *context, const struct stp_request *request);
struct fake_context fake_open(const struct stp_request *request);

void fake_close(struct fake_context *context);

/* Waits for a notification of this type. `fds` may be NULL. */
struct stp_notification fake_expect(const struct fake_context *context,
				    enum stp_notification_type type, struct stp_fds *fds);

#endif
