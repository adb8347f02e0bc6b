/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An ID's connection: commands go to the CM, and what the CM reports becomes events. */
#ifndef STPD_RDMA_CM_CONNECT_H
#define STPD_RDMA_CM_CONNECT_H

#include "id.h"

/* Failures are a negative errno. */
int connect_start(struct id *id, const struct rdma_ucm_conn_param *param);
int connect_accept(struct id *id, const struct rdma_ucm_conn_param *param);

/* These two are of struct stp_cm_ops. */
int connect_take_request(struct stp_cm_connection *connection,
			 const struct stp_cm_message *request);
void connect_report(struct stp_cm_connection *connection, enum stp_cm_event event,
		    const struct stp_cm_message *message);

#endif
