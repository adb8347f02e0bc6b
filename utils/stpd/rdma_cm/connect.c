// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "connect.h"

#include <errno.h>

#include "device.h"
#include "ip_header.h"
#include "manager.h"
#include "ports.h"
#include "takeover.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/device/addresses.h"

#define MOST_RETRIES 7

static struct stp_cm_offer offer_from(const struct id *id, const struct rdma_ucm_conn_param *param)
{
	if (id_is_datagram(id))
		return (struct stp_cm_offer){ .qpn = param->qp_num, .qkey = STP_CM_DATAGRAM_QKEY };
	return (struct stp_cm_offer){
		.qpn = param->qp_num & STP_24_BITS,
		.psn = id->record.first_psn,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = !!param->flow_control,
		.rnr_retry_count = stp_min(param->rnr_retry_count, MOST_RETRIES),
		.srq = !!param->srq,
	};
}

static enum stp_cm_transport transport_of(const struct id *id)
{
	return id->record.qp_type == IB_UVERBS_QPT_UC ? STP_CM_UC : STP_CM_RC;
}

int connect_start(struct id *id, const struct rdma_ucm_conn_param *param)
{
	struct stp_cm_record *record = &id->record;
	struct stp_cm_message request = {
		.kind = id_is_datagram(id) ? STP_CM_SIDR_REQ : STP_CM_REQ,
		.path = record->path,
	};

	if (record->state != STP_CM_ID_RESOLVED ||
	    param->private_data_len > stp_cm_private_size(request.kind) - STP_CM_IP_HEADER_SIZE)
		return -EINVAL;
	record->first_psn = random_number() & STP_24_BITS;
	request.offer = offer_from(id, param);
	stp_cm_apply_options(&request.path, &id->options);
	request.path.transport = transport_of(id);
	request.path.retry_count = stp_min(param->retry_count, MOST_RETRIES);
	ip_header_write(
		&(struct ip_header){ record->port_space, record->source, record->destination },
		&request);
	memcpy(request.private_data + STP_CM_IP_HEADER_SIZE, param->private_data,
	       param->private_data_len);
	id->connection = stp_cm_connect(&manager, &record->ends, &request, id);
	if (!id->connection)
		return -ENOMEM;
	record->state = STP_CM_ID_CONNECTING;
	return 0;
}

/* The request may have been withdrawn since the program looked. */
int connect_accept(struct id *id, const struct rdma_ucm_conn_param *param)
{
	struct stp_cm_offer offer = offer_from(id, param);
	int error;

	if (!id->connection || !id->record.listener)
		return -EINVAL;
	id->record.listener = 0;
	error = stp_cm_accept(id->connection, &offer, param->private_data, param->private_data_len);
	if (error)
		id_post_event(id, STP_UCM_REJECTED, (int)id->record.withdrawal, NULL);
	return error;
}

/* Shows a message as its receiver sees it: what the sender initiates, the receiver responds to. */
static void post_with(struct id *id, enum stp_ucm_event type, int status,
		      const struct stp_cm_message *message)
{
	const struct stp_cm_offer *offer = &message->offer;
	u32 skipped = type == STP_UCM_CONNECT_REQUEST ? STP_CM_IP_HEADER_SIZE : 0;
	u32 size = stp_cm_private_size(message->kind) - skipped;
	union stp_cm_param param;

	memset(&param, 0, sizeof(param));
	if (id_is_datagram(id)) {
		param.ud.qp_num = offer->qpn;
		param.ud.qkey = offer->qkey;
		param.ud.private_data_len = size;
		memcpy(param.ud.private_data, message->private_data + skipped, size);
	} else {
		param.conn = (struct rdma_ucm_conn_param){
			.qp_num = offer->qpn,
			.private_data_len = size,
			.srq = offer->srq,
			.responder_resources = offer->initiator_depth,
			.initiator_depth = offer->responder_resources,
			.flow_control = offer->flow_control,
			.retry_count = message->path.retry_count,
			.rnr_retry_count = offer->rnr_retry_count,
		};
		memcpy(param.conn.private_data, message->private_data + skipped, size);
	}
	id_post_event(id, type, status, &param);
}

static struct id *create_newcomer(struct id *listener, const struct ip_header *header,
				  const struct stp_cm_connection *connection,
				  const struct stp_cm_device *device)
{
	u32 handle = session_take_handle(listener->session);
	struct id *id = handle ? id_create(listener->channel, handle) : NULL;
	struct stp_cm_record *record;

	if (!id) {
		if (handle)
			session_return_handle(listener->session, handle);
		return NULL;
	}
	stp_write_once(&id->cell->guard, 0);
	record = &id->record;
	record->state = STP_CM_ID_CONNECTING;
	record->listener = listener->handle;
	record->port_space = listener->record.port_space;
	record->qp_type = listener->record.qp_type;
	record->first_psn = random_number() & STP_24_BITS;
	record->source = header->destination;
	record->destination = header->source;
	record->ends = connection->ends;
	record->device = *device;
	record->path.mtu = device->mtu;
	if (!connection->is_sidr)
		record->path = connection->path;
	id_read_options(listener);
	stp_cm_apply_options(&record->path, &listener->options);
	return id;
}

static int admit(struct id *listener, const struct ip_header *header,
		 struct stp_cm_connection *connection, const struct stp_cm_message *request)
{
	const struct stp_cm_ends *ends = &connection->ends;
	struct stp_cm_device device;
	struct id *id;

	if (device_find(listener->session, ends, address_scope(&header->destination), &device))
		return STP_CM_REJ_INVALID_SERVICE_ID;
	if (request->path.transport != transport_of(listener))
		return STP_CM_REJ_INVALID_TRANSPORT;
	if (request->path.mtu > device.mtu && !addresses_find(&ends->remote))
		return STP_CM_REJ_INVALID_MTU;
	if (stp_read_once(&listener->cell->waiting) >= listener->record.backlog)
		return -ENOBUFS;
	id = create_newcomer(listener, header, connection, &device);
	if (!id)
		return -ENOMEM;
	__atomic_fetch_add(&listener->cell->waiting, 1, __ATOMIC_RELAXED);
	id->connection = connection;
	connection->owner = id;
	post_with(id, STP_UCM_CONNECT_REQUEST, 0, request);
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
	if (!listener &&
	    (takeover_holds_ports() || grace_period_defers(request->service_id, manager.now)))
		return -EAGAIN;
	if (!listener || id_is_datagram(listener) != connection->is_sidr)
		return STP_CM_REJ_INVALID_SERVICE_ID;
	return admit(listener, &header, connection, request);
}

static void report_sidr_reply(struct id *id, const struct stp_cm_message *reply)
{
	if (reply->status)
		post_with(id, STP_UCM_UNREACHABLE, (int)reply->status, reply);
	else if (reply->offer.qkey != STP_CM_DATAGRAM_QKEY)
		post_with(id, STP_UCM_ADDR_ERROR, -EINVAL, reply);
	else
		post_with(id, STP_UCM_ESTABLISHED, 0, reply);
}

void connect_report(struct stp_cm_connection *connection, enum stp_cm_event event,
		    const struct stp_cm_message *message)
{
	static const struct {
		enum stp_ucm_event type;
		int status;
	} translations[] = {
		[STP_CM_EVENT_REPLY] = { STP_UCM_CONNECT_RESPONSE, 0 },
		[STP_CM_EVENT_ESTABLISHED] = { STP_UCM_ESTABLISHED, 0 },
		[STP_CM_EVENT_REJECTED] = { STP_UCM_REJECTED, 0 },
		[STP_CM_EVENT_TIMED_OUT] = { STP_UCM_UNREACHABLE, -ETIMEDOUT },
		[STP_CM_EVENT_DISCONNECTED] = { STP_UCM_DISCONNECTED, 0 },
		[STP_CM_EVENT_DISCONNECT_TIMED_OUT] = { STP_UCM_DISCONNECTED, -ETIMEDOUT },
		[STP_CM_EVENT_TIME_WAIT_OVER] = { STP_UCM_TIMEWAIT_EXIT, 0 },
	};
	struct id *id = connection->owner;

	/* The program has no name for a request until it accepts it, which will now fail. */
	if (id->record.listener) {
		id->record.withdrawal = message ? message->status : STP_CM_REJ_TIMEOUT;
		return;
	}
	if (event == STP_CM_EVENT_REPLY)
		id->record.path.mtu = connection->path.mtu;
	if (!message)
		id_post_event(id, translations[event].type, translations[event].status, NULL);
	else if (message->kind == STP_CM_SIDR_REP)
		report_sidr_reply(id, message);
	else
		post_with(id, translations[event].type, (int)message->status, message);
}
