/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One of librdmacm's commands, as in <rdma/rdma_user_cm.h>. Failures are a negative errno. */
#ifndef STP_PRELOAD_RDMA_CM_CALL_H
#define STP_PRELOAD_RDMA_CM_CALL_H

#include "session.h"

/* Later than the kernel headers of Debian 12. */
#define CMD_RESOLVE_IB_SERVICE 23
#define CMD_WRITE_CM_EVENT     24

struct write_event_command {
	u32 id, reserved, event, status;
	u64 argument;
};

union command {
	struct rdma_ucm_create_id create;
	struct rdma_ucm_destroy_id destroy; /* also to leave a group */
	struct rdma_ucm_bind_ip bind;
	struct rdma_ucm_resolve_ip resolve_address;
	struct rdma_ucm_resolve_route resolve_route;
	struct rdma_ucm_query query;
	struct rdma_ucm_connect connect;
	struct rdma_ucm_listen listen;
	struct rdma_ucm_accept accept;
	struct rdma_ucm_reject reject;
	struct rdma_ucm_disconnect disconnect;
	struct rdma_ucm_init_qp_attr qp_attributes;
	struct rdma_ucm_get_event get_event;
	struct rdma_ucm_set_option set_option;
	struct rdma_ucm_notify notify;
	struct rdma_ucm_join_ip_mcast join;
	struct rdma_ucm_migrate_id migrate;
	struct write_event_command write_event;
};

union response {
	u32 handle;
	u32 events_taken;
	struct rdma_ucm_query_route_resp route;
	struct ib_uverbs_qp_attr qp_attributes;
	struct rdma_ucm_event_resp event;
};

struct call {
	union command command;
	union response response;
	int fd;
	bool found_no_event, is_slept_on; /* as a wait began */
	ino_t inode;
	struct session *session; /* locked */
	struct file *file;
	struct id *id;
	struct stp_cm_options *options;
	struct stp_cm_record record; /* for the commands that ask for it */
	const char *reason;	     /* why it was refused */
};

static inline int refuse(struct call *call, int error, const char *reason)
{
	call->reason = reason;
	return -error;
}

/* Finds an ID of that channel, and its options. */
int call_find_id(struct call *call, u32 handle, const struct channel *channel);

/* addresses.c */
int call_bind(struct call *call);
int call_listen(struct call *call);
int call_resolve_address(struct call *call);
int call_resolve_route(struct call *call);
int call_resolve_service(struct call *call);
int call_query(struct call *call);
int call_join(struct call *call);
int call_leave(struct call *call);

/* connections.c */
int call_connect(struct call *call);
int call_accept(struct call *call);
int call_reject(struct call *call);
int call_disconnect(struct call *call);
int call_notify(struct call *call);
int call_qp_attributes(struct call *call);

/* channels.c */
int call_create(struct call *call);
int call_destroy(struct call *call);
int call_migrate(struct call *call);
int call_set_option(struct call *call);
int call_write_event(struct call *call);

/* For a thread that has read the channel's byte. EAGAIN if the event has been withdrawn. */
int call_take_event(struct call *call);

/* Notes that this thread is about to wait for an event. */
int call_begin_wait(struct call *call);

#endif
