/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The control socket and its connections. Failures are a negative errno. */
#ifndef STPD_SERVER_H
#define STPD_SERVER_H

#include "libstp/control/client.h"
#include "requests.h"

/* Having the socket's name is what makes this the one stpd: EADDRINUSE means that another is. */
int server_start(enum stp_server server, const struct stp_settings *settings,
		 int (*serve)(struct client *client, struct exchange *exchange));

/* Between these, each request waits but one that brings a store, which also stops the loop. */
void server_defer_requests(void);
void server_serve_requests(void);

/* Says nothing more to those that have asked for the views, which tells them to ask again. */
void server_hang_up_on_followers(void);

/* Gives up the name, and turns away the connections that have not been greeted. */
void server_stop(void);

#endif
