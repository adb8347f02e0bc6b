// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connect.h"

#include <errno.h>

#include "device.h"
#include "ip_header.h"
#include "manager.h"
#include "ports.h"
#include "utils/stpd/device/addresses.h"

#define MOST_RETRIES 7

static struct stp_cm_offer offer_from(const struct id *id, const struct rdma_ucm_conn_param *param)
{
	if (id_is_datagram(id))
		return (struct stp_cm_offer){ .qpn = param->qp_num, .qkey = DATAGRAM_QKEY };
	return (struct stp_cm_offer){
		.qpn = param->qp_num & STP_24_BITS,
		.psn = id->first_psn,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = !!param->flow_control,
		.rnr_retry_count = stp_min(param->rnr_retry_count, MOST_RETRIES),
		.srq = !!param->srq,
	};
}

static enum stp_cm_transport transport_of(const struct id *id)
{
	return id->qp_type == IB_UVERBS_QPT_UC ? STP_CM_UC : STP_CM_RC;
}

int connect_start(struct id *id, const struct rdma_ucm_conn_param *param)
{
	struct stp_cm_message request = {
		.kind = id_is_datagram(id) ? STP_CM_SIDR_REQ : STP_CM_REQ,
		.offer = offer_from(id, param),
		.path = id->path,
	};

	if (id->state != ID_ROUTE_RESOLVED || !param->valid ||
	    param->private_data_len > stp_cm_private_size(request.kind) - IP_HEADER_SIZE)
		return -EINVAL;
	request.path.transport = transport_of(id);
	request.path.retry_count = stp_min(param->retry_count, MOST_RETRIES);
	ip_header_write(&(struct ip_header){ id->port_space, id->source, id->destination },
			&request);
	memcpy(request.private_data + IP_HEADER_SIZE, param->private_data, param->private_data_len);
	id->connection = stp_cm_connect(&manager, &id->ends, &request, id);
	if (!id->connection)
		return -ENOMEM;
	id->state = ID_CONNECTING;
	return 0;
}

/* With no parameters, it is the side that connected which accepts the reply. */
int connect_accept(struct id *id, const struct rdma_ucm_accept *command)
{
	const struct rdma_ucm_conn_param *param = &command->conn_param;
	struct stp_cm_offer offer = offer_from(id, param);
	int error;

	if (!id->connection)
		return -EINVAL;
	if (!param->valid)
		return stp_cm_confirm(id->connection);
	error = stp_cm_accept(id->connection, &offer, param->private_data, param->private_data_len);
	if (!error)
		id->uid = command->uid;
	else
		(void)stp_cm_reject(id->connection, STP_CM_REJ_CONSUMER, NULL, 0);
	return error;
}

int connect_reject(struct id *id, const struct rdma_ucm_reject *command)
{
	enum stp_cm_reason reason = command->reason ? command->reason : STP_CM_REJ_CONSUMER;

	if (!id->connection ||
	    (reason != STP_CM_REJ_CONSUMER && reason != STP_CM_REJ_VENDOR_OPTION))
		return -EINVAL;
	return stp_cm_reject(id->connection, reason, command->private_data,
			     command->private_data_len);
}

/* Shows a message as its receiver sees it: what the sender initiates, the receiver responds to. */
static void describe(struct event *event, const struct stp_cm_message *message, u32 skipped)
{
	struct rdma_ucm_conn_param *conn = &event->response.param.conn;
	struct rdma_ucm_ud_param *ud = &event->response.param.ud;
	const struct stp_cm_offer *offer = &message->offer;
	u32 size = stp_cm_private_size(message->kind) - skipped;

	if (id_is_datagram(event->id)) {
		*ud = (struct rdma_ucm_ud_param){ offer->qpn, offer->qkey,
						  .private_data_len = size };
		memcpy(ud->private_data, message->private_data + skipped, size);
		return;
	}
	*conn = (struct rdma_ucm_conn_param){
		.qp_num = offer->qpn,
		.private_data_len = size,
		.srq = offer->srq,
		.responder_resources = offer->initiator_depth,
		.initiator_depth = offer->responder_resources,
		.flow_control = offer->flow_control,
		.retry_count = message->path.retry_count,
		.rnr_retry_count = offer->rnr_retry_count,
	};
	memcpy(conn->private_data, message->private_data + skipped, size);
}

static struct id *create_newcomer(const struct id *listener, const struct ip_header *header,
				  const struct stp_cm_connection *connection, u32 mtu)
{
	struct id *id = id_create(listener->port_space, listener->qp_type);

	if (!id)
		return NULL;
	id->state = ID_CONNECTING;
	id->source = header->destination;
	id->destination = header->source;
	id->ends = connection->ends;
	id->path.mtu = mtu;
	if (!connection->is_sidr)
		id->path = connection->path;
	if (listener->ack_timeout_chosen)
		id->path.ack_timeout = listener->path.ack_timeout;
	if (listener->path.traffic_class)
		id->path.traffic_class = listener->path.traffic_class;
	return id;
}

static int admit(struct id *listener, const struct ip_header *header,
		 struct stp_cm_connection *connection, const struct stp_cm_message *request)
{
	const struct stp_cm_ends *ends = &connection->ends;
	u32 mtu =
		device_mtu(listener->channel, device_gid_index(listener->channel, &ends->local, 0));
	struct event *event;
	struct id *id;

	if (request->path.transport != transport_of(listener))
		return STP_CM_REJ_INVALID_TRANSPORT;
	if (request->path.mtu > mtu && !addresses_find(&ends->remote))
		return STP_CM_REJ_INVALID_MTU;
	if (listener->waiting == listener->backlog)
		return -ENOBUFS;
	id = create_newcomer(listener, header, connection, mtu);
	if (!id)
		return -ENOMEM;
	event = event_post(listener, EVENT_CONNECT_REQUEST, 0);
	if (!event) {
		id_destroy(id);
		return -ENOMEM;
	}
	listener->waiting++;
	id->connection = connection;
	connection->owner = id;
	event->newcomer = id;
	event->response.id = id->handle;
	describe(event, request, IP_HEADER_SIZE);
	return 0;
}

/* The listener is chosen, and the program is told who calls, by what the header claims. */
static bool is_truthful(const struct ip_header *header, const struct stp_cm_ends *ends)
{
	struct stp_gid source = address_gid(&header->source);
	struct stp_gid destination = address_gid(&header->destination);

	return stp_gid_equal(&source, &ends->remote) && stp_gid_equal(&destination, &ends->local) &&
	       stp_gid_is_ipv4(&source) == stp_gid_is_ipv4(&destination);
}

int connect_take_request(struct stp_cm_connection *connection, const struct stp_cm_message *request)
{
	const struct address *local = addresses_find(&connection->ends.local);
	struct ip_header header;
	int error = local ? ip_header_read(&header, request, local->entry.ifindex) : -ENOENT;
	struct id *listener;

	if (error)
		return error == -ENOENT ? STP_CM_REJ_INVALID_SERVICE_ID : error;
	if (!is_truthful(&header, &connection->ends))
		return STP_CM_REJ_INVALID_SERVICE_ID;
	listener = ports_find_listener(header.port_space, &header.destination, &connection->ends);
	if (!listener && grace_period_defers(request->service_id, manager.now))
		return -EAGAIN;
	if (!listener || id_is_datagram(listener) != connection->is_sidr)
		return STP_CM_REJ_INVALID_SERVICE_ID;
	return admit(listener, &header, connection, request);
}

static struct event *post_with(struct id *id, enum event_type type, int status,
			       const struct stp_cm_message *message)
{
	struct event *event = event_post(id, type, status);

	if (event && message)
		describe(event, message, 0);
	return event;
}

static void report_sidr_reply(struct id *id, const struct stp_cm_message *reply)
{
	struct ib_uverbs_ah_attr address;
	struct event *event;
	int error;

	if (reply->status) {
		post_with(id, EVENT_UNREACHABLE, reply->status, reply);
		return;
	}
	error = reply->offer.qkey == DATAGRAM_QKEY ? device_address(id, &id->ends.remote, &address)
						   : -EINVAL;
	event = post_with(id, error ? EVENT_ADDR_ERROR : EVENT_ESTABLISHED, error, reply);
	if (event && !error)
		event->response.param.ud.ah_attr = address;
}

void connect_report(struct stp_cm_connection *connection, enum stp_cm_event event,
		    const struct stp_cm_message *message)
{
	static const struct {
		enum event_type type;
		int status;
	} translations[] = {
		[STP_CM_EVENT_REPLY] = { EVENT_CONNECT_RESPONSE, 0 },
		[STP_CM_EVENT_ESTABLISHED] = { EVENT_ESTABLISHED, 0 },
		[STP_CM_EVENT_REJECTED] = { EVENT_REJECTED, 0 },
		[STP_CM_EVENT_TIMED_OUT] = { EVENT_UNREACHABLE, -ETIMEDOUT },
		[STP_CM_EVENT_DISCONNECTED] = { EVENT_DISCONNECTED, 0 },
		[STP_CM_EVENT_DISCONNECT_TIMED_OUT] = { EVENT_DISCONNECTED, -ETIMEDOUT },
		[STP_CM_EVENT_TIME_WAIT_OVER] = { EVENT_TIMEWAIT_EXIT, 0 },
	};
	struct id *id = connection->owner;

	/* The program has no name for a request until it accepts it, which will now fail. */
	if (!id->uid || !id->channel)
		return;
	if (event == STP_CM_EVENT_REPLY)
		id->path.mtu = connection->path.mtu;
	if (message && message->kind == STP_CM_SIDR_REP)
		report_sidr_reply(id, message);
	else
		post_with(id, translations[event].type,
			  message ? (int)message->status : translations[event].status, message);
}
