// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ports.h"

#include <errno.h>

#include "device.h"
#include "takeover.h"
#include "utils/stpd/device/addresses.h"
#include "utils/stpd/base/random.h"

#define NUM_BUCKETS	1024
#define FIRST_EPHEMERAL 32768
#define NUM_EPHEMERAL	28232
#define MAX_BACKLOG	1024

static struct stp_list buckets[NUM_BUCKETS];
static u32 ephemeral_cursor;

void ports_init(void)
{
	for (size_t i = 0; i < NUM_BUCKETS; i++)
		stp_list_init(&buckets[i]);
	ephemeral_cursor = random_number();
}

static struct stp_list *bucket_of(const union stp_sockaddr *address)
{
	return &buckets[ntohs(address->v4.sin_port) % NUM_BUCKETS];
}

static bool has_port(const struct id *id, u16 port_space, const union stp_sockaddr *address)
{
	return id->record.port_space == port_space &&
	       id->record.source.v4.sin_port == address->v4.sin_port;
}

static bool same_address(const union stp_sockaddr *a, const union stp_sockaddr *b)
{
	struct stp_gid left = stp_gid_from_sockaddr(a), right = stp_gid_from_sockaddr(b);

	return stp_gid_equal(&left, &right) && address_scope(a) == address_scope(b);
}

/* Whether two IDs can have one port, with the errors of Linux's rdma_cm if they cannot. */
static int check_sharing(const struct id *id, const struct id *other, bool listening)
{
	if (id->options.reuse_address && stp_read_once(&other->cell->options.reuse_address) &&
	    !listening && other->record.state != STP_CM_ID_LISTENING)
		return 0;
	if (id->record.one_family && other->record.one_family &&
	    id->record.source.generic.sa_family != other->record.source.generic.sa_family)
		return 0;
	if (address_is_wildcard(&id->record.source) || address_is_wildcard(&other->record.source))
		return -EADDRNOTAVAIL;
	return same_address(&id->record.source, &other->record.source) ? -EADDRINUSE : 0;
}

static int check_port(const struct id *id, bool listening)
{
	const struct id *other;

	stp_list_for_each(other, bucket_of(&id->record.source), in_port) {
		int error =
			other != id && has_port(other, id->record.port_space, &id->record.source)
				? check_sharing(id, other, listening)
				: 0;

		if (error)
			return error;
	}
	return 0;
}

static int pick_port(struct id *id)
{
	for (u32 tries = 0; tries < NUM_EPHEMERAL; tries++) {
		id->record.source.v4.sin_port =
			htons(FIRST_EPHEMERAL + ephemeral_cursor++ % NUM_EPHEMERAL);
		if (!check_port(id, true))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

static int find_own_gid(struct id *id, const union stp_sockaddr *address, struct stp_gid *gid)
{
	addresses_catch_up();
	*gid = address_gid(address);
	if (!addresses_find(gid))
		return -EADDRNOTAVAIL;
	return device_find(id->session, &(struct stp_cm_ends){ .local = *gid },
			   address_scope(address), &id->record.device);
}

int ports_bind(struct id *id, const union stp_sockaddr *address)
{
	struct stp_gid gid = {};
	int error;

	if (!stp_sockaddr_is_ip(address) || id->record.state != STP_CM_ID_IDLE)
		return -EINVAL;
	if (address->v4.sin_port && takeover_holds_ports())
		return -EAGAIN;
	error = address_is_wildcard(address) ? 0 : find_own_gid(id, address, &gid);
	if (error)
		return error;
	id->record.one_family = id->options.one_family_chosen
					? id->options.one_family
					: address->generic.sa_family == AF_INET;
	id->record.source = *address;
	error = address->v4.sin_port ? check_port(id, false) : pick_port(id);
	if (error) {
		id->record.source = (union stp_sockaddr){ .v6 = {} };
		return error;
	}
	stp_list_append(bucket_of(&id->record.source), &id->in_port);
	id->record.ends.local = gid;
	id->record.state = STP_CM_ID_BOUND;
	return 0;
}

int ports_restore(struct id *id)
{
	int error = check_port(id, id->record.state == STP_CM_ID_LISTENING);

	if (!error)
		stp_list_append(bucket_of(&id->record.source), &id->in_port);
	return error;
}

int ports_listen(struct id *id, u32 backlog)
{
	const union stp_sockaddr anywhere = { .v6.sin6_family = AF_INET };
	int error;

	if (id->record.state == STP_CM_ID_BOUND && id->options.one_family_chosen)
		id->record.one_family = id->options.one_family;
	error = id->record.state == STP_CM_ID_BOUND ? check_port(id, true)
						    : ports_bind(id, &anywhere);
	if (error)
		return error;
	id->record.backlog = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->record.state = STP_CM_ID_LISTENING;
	return 0;
}

static bool listens_at(const struct id *id, const union stp_sockaddr *address)
{
	if (!address_is_wildcard(&id->record.source))
		return same_address(&id->record.source, address);
	return !id->record.one_family ||
	       id->record.source.generic.sa_family == address->generic.sa_family;
}

static bool hears(const struct cm_session *session, const struct stp_cm_ends *ends)
{
	return !device_find(session, ends, 0, &(struct stp_cm_device){}) &&
	       (!ends->ifindex || instance_serves(session->instance, &ends->local, ends->ifindex));
}

struct id *ports_find_listener(u16 port_space, const union stp_sockaddr *address,
			       const struct stp_cm_ends *ends)
{
	struct id *id;

	stp_list_for_each(id, bucket_of(address), in_port) {
		if (id->record.state == STP_CM_ID_LISTENING && has_port(id, port_space, address) &&
		    listens_at(id, address) && hears(id->session, ends))
			return id;
	}
	return NULL;
}

void ports_report(struct stp_report *report)
{
	const struct id *id;

	for (size_t i = 0; i < NUM_BUCKETS; i++) {
		stp_list_for_each(id, &buckets[i], in_port) {
			if (id->record.state != STP_CM_ID_LISTENING ||
			    report->num_listeners == STP_MAX_REPORTED_LISTENERS)
				continue;
			report->listeners[report->num_listeners++] = (struct stp_listener_report){
				.address = stp_gid_from_sockaddr(&id->record.source),
				.port_space = id->record.port_space,
				.port = ntohs(id->record.source.v4.sin_port),
				.waiting = stp_read_once(&id->cell->waiting),
			};
		}
	}
}
