// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "family.h"

#include <errno.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <string.h>
#include <unistd.h>

struct exchange {
	int header_size;
	message_handler handler;
	void *argument;
	bool has_ended;
	int error;
};

int family_open(struct family *family)
{
	*family = (struct family){ 0 };

	/* Asking for a family that is not there would make the kernel run modprobe. */
	if (access("/sys/module/" STP_NL_FAMILY, F_OK))
		return -ENODEV;
	family->socket = nl_socket_alloc();
	if (!family->socket)
		return -ENOMEM;
	if (genl_connect(family->socket))
		return -EPROTONOSUPPORT;
	family->id = genl_ctrl_resolve(family->socket, STP_NL_FAMILY);
	return family->id < 0 ? -ENODEV : 0;
}

void family_close(struct family *family)
{
	nl_socket_free(family->socket);
	family->socket = NULL;
}

struct nl_msg *family_request(const struct family *family, enum stp_nl_command command, int flags)
{
	struct nl_msg *request = nlmsg_alloc();

	if (request)
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family->id, 0, flags, command,
			    STP_NL_VERSION);
	return request;
}

static int take_message(struct nl_msg *message, void *data)
{
	struct exchange *exchange = data;
	struct nlmsghdr *header = nlmsg_hdr(message);

	if (exchange->header_size && genlmsg_hdr(header)->version != STP_NL_VERSION)
		exchange->error = -EPROTO;
	else if (exchange->handler)
		exchange->handler(
			(struct attributes){ nlmsg_attrdata(header, exchange->header_size),
					     nlmsg_attrlen(header, exchange->header_size) },
			exchange->argument);
	return NL_OK;
}

/* libnl's own error numbers would lose the kernel's. */
static int take_error(struct sockaddr_nl *sender, struct nlmsgerr *refusal, void *data)
{
	(void)sender;
	((struct exchange *)data)->error = refusal->error;
	return NL_STOP;
}

static int take_end(struct nl_msg *message, void *data)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct exchange *exchange = data;

	exchange->has_ended = true;
	if (!exchange->error && nlmsg_datalen(header) >= (int)sizeof(int))
		exchange->error = stp_min(*(int *)nlmsg_data(header), 0);
	return NL_STOP;
}

/* Takes one datagram, and then more until a dump ends or the request is acknowledged. */
static int receive(struct nl_sock *socket, struct exchange *exchange)
{
	struct nl_cb *callbacks = nl_cb_alloc(NL_CB_DEFAULT);
	int result;

	if (!callbacks)
		return -ENOMEM;
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, take_message, exchange);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, take_end, exchange);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, take_end, exchange);
	nl_cb_err(callbacks, NL_CB_CUSTOM, take_error, exchange);
	do
		result = nl_recvmsgs(socket, callbacks);
	while (result >= 0 && !exchange->has_ended);
	nl_cb_put(callbacks);
	return result < 0 && !exchange->error ? -EIO : exchange->error;
}

int netlink_call(struct nl_sock *socket, struct nl_msg *request, int header_size,
		 message_handler handler, void *argument)
{
	int sent;

	if (!request)
		return -ENOMEM;
	sent = nl_send_auto(socket, request);
	nlmsg_free(request);
	if (sent < 0)
		return -EIO;
	return receive(socket, &(struct exchange){ .header_size = header_size, handler, argument });
}

int family_call(const struct family *family, struct nl_msg *request, message_handler handler,
		void *argument)
{
	return netlink_call(family->socket, request, GENL_HDRLEN, handler, argument);
}

int family_subscribe(const struct family *family, const char *group)
{
	int id = genl_ctrl_resolve_grp(family->socket, STP_NL_FAMILY, group);

	/* This stops libnl from checking sequence numbers, which notifications do not have. */
	nl_socket_disable_auto_ack(family->socket);
	if (id < 0 || nl_socket_add_membership(family->socket, id) ||
	    nl_socket_set_nonblocking(family->socket))
		return -EPROTO;
	return 0;
}

void family_receive(const struct family *family, message_handler handler, void *argument)
{
	(void)receive(family->socket,
		      &(struct exchange){
			      .header_size = GENL_HDRLEN, handler, argument, .has_ended = true });
}

size_t attribute_bytes(struct attributes attributes, int type, void *bytes, size_t size)
{
	struct nlattr *attribute = nla_find(attributes.first, attributes.size, type);

	memset(bytes, 0, size);
	if (!attribute)
		return 0;
	nla_memcpy(bytes, attribute, (int)size);
	return nla_len(attribute);
}

void attribute_text(struct attributes attributes, int type, char *text, size_t size)
{
	attribute_bytes(attributes, type, text, size);
	text[size - 1] = '\0';
}

u32 attribute_u32(struct attributes attributes, int type)
{
	u32 value;

	attribute_bytes(attributes, type, &value, sizeof(value));
	return value;
}
