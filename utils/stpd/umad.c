// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "umad.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utils/stpd/device/addresses.h"
#include "utils/stpd/counters/agents.h"
#include "utils/stpd/device/files.h"
#include "utils/stpd/counters/peer_lids.h"
#include "utils/stpd/net/qp1_sender.h"
#include "utils/stpd/base/random.h"
#include "utils/stpd/net/routes.h"
#include "utils/stpd/counters/totals.h"
#include "utils/stpd/net/udp_group.h"
#include "utils/kernel/pma.h"

#define MAX_QUERIES 64 /* for each file */
#define TAG_SIZE    4

/*
 * The kernel's own umad cannot serve perfquery on a RoCE port, so stpd does that too. Its queries
 * leave as ever. The answers come to the kernel device, which has the UDP port and passes them on.
 */
struct kernel_port {
	struct kernel_device device;
	struct family answers;
	struct watch watch;
};

struct umad_file {
	struct file file;
	struct kernel_port *kernel; /* NULL if the file is that of stpd's own device */
	unsigned int num_queries;
};

/* As in the kernel, the upper half of its transaction ID is replaced, here by a random tag. */
struct query {
	struct stp_list node;
	struct timer timer;
	struct umad_file *owner;
	struct stp_gid source, destination;
	u32 retries_left;
	struct stp_umad request;
};

static struct stp_list queries = { &queries, &queries };

static int deliver(const struct umad_file *owner, const struct stp_umad *request, u32 status,
		   const u8 *mad)
{
	struct stp_umad answer = { .header = request->header };

	answer.header.status = status;
	answer.header.length = sizeof(answer);
	memcpy(answer.mad, mad, sizeof(answer.mad));
	return write(owner->file.writer.fd, &answer, sizeof(answer)) < 0 ? -ENOBUFS : 0;
}

static void end_query(struct query *query)
{
	query->owner->num_queries--;
	timer_stop(&query->timer);
	stp_list_remove(&query->node);
	free(query);
}

static void transmit(struct query *query)
{
	qp1_send(&query->source, &query->destination, query->request.mad);
	timer_start(&query->timer, query->request.header.timeout_ms * STP_MSEC);
}

static void query_expired(struct timer *timer)
{
	struct query *query = stp_container_of(timer, struct query, timer);

	if (query->retries_left--) {
		transmit(query);
		return;
	}
	if (query->request.header.timeout_ms)
		(void)deliver(query->owner, &query->request, ETIMEDOUT, query->request.mad);
	end_query(query);
}

bool umad_take_answer(const struct stp_gid *source, const u8 mad[STP_MAD_SIZE])
{
	struct query *query;

	stp_list_for_each(query, &queries, node) {
		if (stp_gid_equal(source, &query->destination) &&
		    !memcmp(mad + STP_PMA_AT_TRANSACTION,
			    query->request.mad + STP_PMA_AT_TRANSACTION, sizeof(u64))) {
			(void)deliver(query->owner, &query->request, 0, mad);
			end_query(query);
			return true;
		}
	}
	return false;
}

static int ask_peer(struct umad_file *owner, const struct stp_umad *request,
		    const struct stp_gid *peer)
{
	struct route route = { 0 };
	struct query *query;
	int error = owner->kernel ? 0 : udp_group_open();

	if (!error)
		error = route_find(peer, &route);
	if (error)
		return error;
	query = owner->num_queries < MAX_QUERIES ? malloc(sizeof(*query)) : NULL;
	if (!query)
		return -ENOBUFS;
	*query = (struct query){
		.owner = owner,
		.source = route.source,
		.destination = *peer,
		.retries_left = request->header.timeout_ms ? request->header.retries : 0,
		.request = *request,
	};
	stp_put_be(query->request.mad + STP_PMA_AT_TRANSACTION, TAG_SIZE, random_number());
	timer_init(&query->timer, query_expired);
	stp_list_append(&queries, &query->node);
	owner->num_queries++;
	transmit(query);
	return 0;
}

static int ask_own(const struct umad_file *owner, const u8 *request, u8 *reply)
{
	if (owner->kernel)
		return kernel_pma_ask(&owner->kernel->device, request, STP_MAD_SIZE, reply);
	return agents_ask_own(owner->file.instance->rail, STP_PMA_LOCAL, request, reply)
		       ? 0
		       : -EHOSTUNREACH;
}

static int route_request(struct umad_file *owner, const struct stp_umad *request)
{
	u16 lid = ntohs(request->header.lid);
	bool has_address = request->header.grh_present;
	u8 reply[STP_MAD_SIZE];
	struct stp_gid peer;
	int error;

	memcpy(&peer, request->header.gid, sizeof(peer));
	if (!has_address)
		has_address = peer_lid_address(lid, &peer);
	addresses_catch_up();
	if (has_address && !addresses_find(&peer))
		return ask_peer(owner, request, &peer);

	if (has_address || !lid)
		error = ask_own(owner, request->mad, reply);
	else
		error = agents_ask_harvested(lid, request->mad, reply) ? 0 : -EHOSTUNREACH;
	return !error && request->header.timeout_ms ? deliver(owner, request, 0, reply) : error;
}

static int refuse_truncated(const struct umad_file *owner, const struct stp_umad *request)
{
	u8 reply[STP_MAD_SIZE];

	if (owner->kernel)
		return kernel_pma_ask(&owner->kernel->device, request->mad, STP_PMA_HEADER_SIZE,
				      reply);
	totals_count(STP_CTR_RX_TRUNCATED_MADS, 1);
	return -EINVAL;
}

int umad_file_send(int reader, const struct stp_umad *request)
{
	struct file *file = file_find(reader, STP_NODE_UMAD);
	struct umad_file *owner;

	if (!file)
		return -ENODEV;
	owner = stp_container_of(file, struct umad_file, file);
	if (request->header.length != sizeof(*request))
		return refuse_truncated(owner, request);
	if (request->mad[STP_PMA_AT_CLASS] != STP_PMA_CLASS ||
	    request->mad[STP_PMA_AT_METHOD] & STP_PMA_RESPONSE)
		return -EOPNOTSUPP;
	return route_request(owner, request);
}

static void answers_ready(struct watch *watch)
{
	kernel_answers_take(&stp_container_of(watch, struct kernel_port, watch)->answers,
			    umad_take_answer);
}

static int open_kernel_port(struct umad_file *owner, const char *name)
{
	struct kernel_port *port = malloc(sizeof(*port));
	int error;

	if (!port)
		return -ENOMEM;
	*port = (struct kernel_port){ .watch = { -1, answers_ready } };
	owner->kernel = port;
	error = memchr(name, '\0', STP_DEVICE_NAME_SIZE) ? kernel_device_open(&port->device, name)
							 : -EINVAL;
	if (error)
		return error;
	port->watch.fd = kernel_answers_open(&port->answers);
	return port->watch.fd < 0 ? port->watch.fd : watch_start(&port->watch, EPOLLIN);
}

static void free_file(struct umad_file *owner)
{
	if (owner->kernel) {
		watch_stop(&owner->kernel->watch);
		family_close(&owner->kernel->answers);
		kernel_device_close(&owner->kernel->device);
		free(owner->kernel);
	}
	free(owner);
}

static void file_closed(struct file *file)
{
	struct umad_file *owner = stp_container_of(file, struct umad_file, file);
	struct query *query, *following;

	stp_list_for_each_safe(query, following, &queries, node) {
		if (query->owner == owner)
			end_query(query);
	}
	file_release(file);
	free_file(owner);
}

int umad_file_open(int writer, const struct stp_request *request)
{
	const char *kernel_device = request->kernel_device;
	struct stp_netdevs netdevs = request->netdevs;
	struct umad_file *owner;
	int error;

	if (netdevs.count > STP_MAX_NETDEVS ||
	    !stp_netdevs_narrow(&netdevs, request->device_number))
		return -ENODEV;
	owner = malloc(sizeof(*owner));
	if (!owner)
		return -ENOMEM;
	*owner = (struct umad_file){ .file = { .node = STP_NODE_UMAD, .closed = file_closed } };
	error = *kernel_device ? open_kernel_port(owner, kernel_device) : 0;
	if (!error)
		error = file_open(&owner->file, writer, &netdevs);
	if (error) {
		free_file(owner);
		return error;
	}

	/* In packet mode a read() takes one MAD, however large its buffer, and a MAD takes a page.
	 */
	fcntl(writer, F_SETFL, O_NONBLOCK | O_DIRECT);
	fcntl(writer, F_SETPIPE_SZ, MAX_QUERIES * getpagesize());
	return 0;
}
