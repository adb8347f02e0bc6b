/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks and carries out the requests of libstp/control/messages.h. */
#ifndef STPD_REQUESTS_H
#define STPD_REQUESTS_H

#include "utils/stpd/contexts/context.h"

/* What one connection has been given. */
struct client {
	struct ucred peer;
	bool is_guest;	    /* see guests.h */
	bool follows_ports; /* it has asked for the views */
	struct instance *instance;
	struct context *context;
	struct cm_session *cm_session;
	u32 tap_id;
};

struct exchange {
	struct stp_request request;
	struct stp_fds received; /* those left in it are closed after the reply */
	uid_t sender;		 /* zero unless stpd is root's and the sender is not */
	struct stp_reply reply;
	struct stp_fds to_send; /* only lent */
	struct stp_fds to_close;
};

/* Fills in the reply but for its version and error. Returns 0 or a negative errno. */
int request_serve(struct client *client, struct exchange *exchange);

void client_release(struct client *client);

#endif
