// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "explain.h"

#include <arpa/inet.h>
#include <errno.h>

#include "libstp/os/log.h"

void explain_refusal(const char *function, int error, const char *reason)
{
	/* rdma_notify(3) asks programs to ignore it. */
	if (!stp_log_explains() || error == -EISCONN)
		return;
	if (!reason)
		reason = error == -ENODEV ? "stpd cannot be reached" : strerror(-error);
	stp_warn("%s failed with %s: %s", function, strerrorname_np(-error), reason);
}

static const char *cause_of(u32 type, int status)
{
	static const struct {
		u32 type;
		int status;
		const char *text;
	} causes[] = {
		{ STP_UCM_ADDR_ERROR, -ENETUNREACH, "there is no route" },
		{ STP_UCM_ADDR_ERROR, -ENODEV, "the device has no GID for the route's source" },
		{ STP_UCM_ADDR_ERROR, -EADDRINUSE, "another program has the port" },
		{ STP_UCM_ADDR_ERROR, -ETIMEDOUT, "the next hop does not answer" },
		{ STP_UCM_REJECTED, STP_CM_REJ_TIMEOUT, "the peer gave up waiting" },
		{ STP_UCM_REJECTED, STP_CM_REJ_INVALID_COMM_ID, "the peer has forgotten it" },
		{ STP_UCM_REJECTED, STP_CM_REJ_INVALID_SERVICE_ID, "nobody listens there" },
		{ STP_UCM_REJECTED, STP_CM_REJ_INVALID_TRANSPORT, "the QPs' types differ" },
		{ STP_UCM_REJECTED, STP_CM_REJ_CONSUMER, "the peer's program refused it" },
		{ STP_UCM_UNREACHABLE, STP_CM_SIDR_UNSUPPORTED, "nobody listens there" },
		{ STP_UCM_UNREACHABLE, STP_CM_SIDR_REJECT, "the peer's program refused it" },
		{ STP_UCM_UNREACHABLE, -ETIMEDOUT, "no answer came, or the backlog stayed full" },
		{ STP_UCM_DISCONNECTED, -ETIMEDOUT, "the peer did not answer the disconnection" },
	};

	for (size_t i = 0; i < STP_ARRAY_SIZE(causes); i++) {
		if (causes[i].type == type && causes[i].status == status)
			return causes[i].text;
	}
	return status < 0 ? strerror(-status) : "the peer's connection manager refused it";
}

void explain_event(const struct stp_cm_cell *cell, u32 type, int status)
{
	char text[INET6_ADDRSTRLEN] = "";
	struct stp_cm_record record;
	const union stp_sockaddr *peer;

	if (!stp_log_explains())
		return;
	stp_cm_record_read(cell, &record);
	peer = stp_sockaddr_is_ip(&record.destination) ? &record.destination : &record.source;
	inet_ntop(peer->generic.sa_family,
		  peer->generic.sa_family == AF_INET ? (const void *)&peer->v4.sin_addr
						     : &peer->v6.sin6_addr,
		  text, sizeof(text));
	stp_warn("rdma_cm reports status %d for %s port %u: %s", status, text,
		 ntohs(peer->v4.sin_port), cause_of(type, status));
}
