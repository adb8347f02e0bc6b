/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A socket to the netlink family of rdma_stp.ko. Failures are a negative errno. */
#ifndef STP_UTILS_KERNEL_FAMILY_H
#define STP_UTILS_KERNEL_FAMILY_H

#include <netlink/attr.h>
#include <netlink/netlink.h>

#include "kernel/uapi/stp_netlink.h"
#include "libstp/engine/base/base.h"

struct family {
	struct nl_sock *socket;
	int id;
};

/* The attributes of a message or of a nest. */
struct attributes {
	struct nlattr *first;
	int size;
};

typedef void (*message_handler)(struct attributes message, void *argument);

/* Fails with ENODEV if the module is not loaded. Closing is harmless after any failure. */
int family_open(struct family *family);
void family_close(struct family *family);

/* Returns NULL if memory runs out. `flags` is zero or NLM_F_DUMP. */
struct nl_msg *family_request(const struct family *family, enum stp_nl_command command, int flags);

/*
 * Sends and frees a request, which may be NULL, and gives each reply to `handler`, which may be
 * NULL too. `header_size` bytes come before a reply's attributes.
 */
int netlink_call(struct nl_sock *socket, struct nl_msg *request, int header_size,
		 message_handler handler, void *argument);
int family_call(const struct family *family, struct nl_msg *request, message_handler handler,
		void *argument);

/* After this the socket never blocks, and is for family_receive() alone. */
int family_subscribe(const struct family *family, const char *group);
void family_receive(const struct family *family, message_handler handler, void *argument);

/* Copies what fits and zeroes the rest. Returns the attribute's size, or zero if it is absent. */
size_t attribute_bytes(struct attributes attributes, int type, void *bytes, size_t size);
void attribute_text(struct attributes attributes, int type, char *text, size_t size);
u32 attribute_u32(struct attributes attributes, int type);

static inline struct attributes attributes_within(struct nlattr *nest)
{
	return (struct attributes){ nla_data(nest), nla_len(nest) };
}

#endif
