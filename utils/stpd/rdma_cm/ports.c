// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "ports.h"

#include <errno.h>

#include "device.h"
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
	return id->port_space == port_space && id->source.v4.sin_port == address->v4.sin_port;
}

static bool same_address(const union stp_sockaddr *a, const union stp_sockaddr *b)
{
	struct stp_gid left = stp_gid_from_sockaddr(a), right = stp_gid_from_sockaddr(b);

	return stp_gid_equal(&left, &right) && address_scope(a) == address_scope(b);
}

/* Whether two IDs can have one port, with the errors of Linux's rdma_cm if they cannot. */
static int check_sharing(const struct id *id, const struct id *other, bool listening)
{
	if (id->reuse_address && other->reuse_address && !listening && other->state != ID_LISTENING)
		return 0;
	if (id->one_family && other->one_family &&
	    id->source.generic.sa_family != other->source.generic.sa_family)
		return 0;
	if (address_is_wildcard(&id->source) || address_is_wildcard(&other->source))
		return -EADDRNOTAVAIL;
	return same_address(&id->source, &other->source) ? -EADDRINUSE : 0;
}

static int check_port(const struct id *id, bool listening)
{
	const struct id *other;

	stp_list_for_each(other, bucket_of(&id->source), in_port) {
		int error = other != id && has_port(other, id->port_space, &id->source)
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
		id->source.v4.sin_port =
			htons(FIRST_EPHEMERAL + ephemeral_cursor++ % NUM_EPHEMERAL);
		if (!check_port(id, true))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

static int find_own_gid(const struct id *id, const union stp_sockaddr *address, struct stp_gid *gid)
{
	addresses_catch_up();
	*gid = address_gid(address);
	if (!addresses_find(gid))
		return -EADDRNOTAVAIL;
	return device_gid_index(id->channel, gid, address_scope(address)) < 0 ? -ENODEV : 0;
}

int ports_bind(struct id *id, const union stp_sockaddr *address)
{
	struct stp_gid gid = {};
	int error;

	if (!address_is_ip(address) || id->state != ID_IDLE)
		return -EINVAL;
	error = address_is_wildcard(address) ? 0 : find_own_gid(id, address, &gid);
	if (error)
		return error;
	if (!id->one_family_chosen)
		id->one_family = address->generic.sa_family == AF_INET;
	id->source = *address;
	error = address->v4.sin_port ? check_port(id, false) : pick_port(id);
	if (error) {
		id->source = (union stp_sockaddr){ .v6 = {} };
		return error;
	}
	stp_list_append(bucket_of(&id->source), &id->in_port);
	id->ends.local = gid;
	id->state = ID_BOUND;
	return 0;
}

int ports_listen(struct id *id, u32 backlog)
{
	const union stp_sockaddr anywhere = { .v6.sin6_family = AF_INET };
	int error = id->state == ID_BOUND ? check_port(id, true) : ports_bind(id, &anywhere);

	if (error)
		return error;
	id->backlog = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->state = ID_LISTENING;
	return 0;
}

static bool listens_at(const struct id *id, const union stp_sockaddr *address)
{
	if (!address_is_wildcard(&id->source))
		return same_address(&id->source, address);
	return !id->one_family || id->source.generic.sa_family == address->generic.sa_family;
}

static bool hears(const struct channel *channel, const struct stp_cm_ends *ends)
{
	return device_gid_index(channel, &ends->local, 0) >= 0 &&
	       (!ends->ifindex ||
		instance_serves(channel->file.instance, &ends->local, ends->ifindex));
}

struct id *ports_find_listener(u16 port_space, const union stp_sockaddr *address,
			       const struct stp_cm_ends *ends)
{
	struct id *id;

	stp_list_for_each(id, bucket_of(address), in_port) {
		if (id->state == ID_LISTENING && has_port(id, port_space, address) &&
		    listens_at(id, address) && hears(id->channel, ends))
			return id;
	}
	return NULL;
}

void ports_report(struct stp_report *report)
{
	const struct id *id;

	for (size_t i = 0; i < NUM_BUCKETS; i++) {
		stp_list_for_each(id, &buckets[i], in_port) {
			if (id->state != ID_LISTENING ||
			    report->num_listeners == STP_MAX_REPORTED_LISTENERS)
				continue;
			report->listeners[report->num_listeners++] = (struct stp_listener_report){
				.address = stp_gid_from_sockaddr(&id->source),
				.port_space = id->port_space,
				.port = ntohs(id->source.v4.sin_port),
				.waiting = id->waiting,
			};
		}
	}
}
