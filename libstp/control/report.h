/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What STP_REQUEST_STATUS returns: the state of the device at one moment. */
#ifndef STP_CONTROL_REPORT_H
#define STP_CONTROL_REPORT_H

#include "libstp/control/messages.h"
#include "libstp/control/pages.h"

struct stp_context_report {
	s32 pid; /* in stpd's PID namespace, or zero if it is not visible there */
	char command[16];
	u32 udp_only;
	u32 num_qps;
	u32 num_cqs;
	u32 num_mrs;
	struct stp_counters counters;
};

#define STP_MAX_REPORTED_QPS (4 * STP_MAX_QPS)

struct stp_qp_report {
	u32 context; /* an index into the report's */
	struct stp_qp_entry entry;
};

#define STP_MAX_REPORTED_PEERS (16 * STP_MAX_PEER_SUMMARIES)

/* A kernel device's peers serve all its users. */
#define STP_NO_CONTEXT (~0U)

struct stp_peer_report {
	u32 context; /* an index into the report's, or STP_NO_CONTEXT */
	struct stp_peer_summary summary;
};

#define STP_MAX_REPORTED_LISTENERS 1024

struct stp_listener_report {
	struct stp_gid address;
	u16 port_space;
	u16 port;
	u32 waiting; /* requests that its program has not taken */
};

struct stp_report {
	char kernel_device[STP_DEVICE_NAME_SIZE]; /* empty for stpd's own */
	s32 pid;
	u32 udp_port;
	s32 port_error;
	u32 num_contexts;
	struct stp_port_state port;
	struct stp_counters totals;
	struct stp_context_report contexts[STP_MAX_CONTEXTS];
	u32 num_listeners;
	struct stp_listener_report listeners[STP_MAX_REPORTED_LISTENERS];
	u32 num_qps;
	u32 num_peers;

	/* Of these there are as many as stpd's limit on the size of files allows. */
	struct stp_qp_report qps[STP_MAX_REPORTED_QPS];
	struct stp_peer_report peers[STP_MAX_REPORTED_PEERS];
};

#define STP_LEAST_REPORT offsetof(struct stp_report, qps)

/* Asks a running stpd, and starts none. Returns 0, or a negative errno as stp_control_connect(). */
int stp_report_fetch(const struct stp_settings *settings, const struct stp_report **report);
void stp_report_free(const struct stp_report *report);

#endif
