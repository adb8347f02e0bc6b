// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "libstp/engine/verbs/qp.h"
#include "memory.h"

struct sim_host sim_host;

void *sim_calloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

static void *account(void *memory)
{
	sim_host.allocations++;
	sim_host.bytes += malloc_usable_size(memory);
	sim_host.most_bytes = stp_max(sim_host.most_bytes, sim_host.bytes);
	return memory;
}

void *stp_host_alloc(size_t size)
{
	return sim_chance(sim_host.refusals) ? NULL : account(sim_calloc(size));
}

void stp_host_free(void *memory)
{
	sim_host.allocations -= memory != NULL;
	sim_host.bytes -= malloc_usable_size(memory);
	free(memory);
}

void *stp_host_alloc_ring(size_t size)
{
	void *memory;

	if (sim_chance(sim_host.refusals) || posix_memalign(&memory, STP_CACHE_LINE, size))
		return NULL;
	return account(memset(memory, 0, size));
}

void stp_host_free_ring(void *memory, size_t size)
{
	(void)size;
	stp_host_free(memory);
}

u32 stp_host_random(struct stp_engine *engine)
{
	(void)engine;
	return sim_random();
}

u64 stp_host_timestamp(struct stp_engine *engine)
{
	return engine->now;
}

u8 *sim_span_bytes(const struct stp_span *span)
{
	const struct sim_buffer *buffer = span->pages;
	u8 *bytes = (u8 *)(uintptr_t)span->address;

	if (!buffer)
		return bytes;
	bytes = (u8 *)(uintptr_t)(span->address - buffer->skew);
	assert_true(buffer->is_registered);
	assert_true(bytes >= buffer->bytes &&
		    bytes + span->length <= buffer->bytes + buffer->length);
	return buffer->is_unmapped ? NULL : bytes;
}

int stp_host_read(const struct stp_span *from, void *to)
{
	const u8 *bytes = sim_span_bytes(from);

	if (bytes)
		memcpy(to, bytes, from->length);
	return bytes ? 0 : -EFAULT;
}

int stp_host_crc32c_span(u32 *crc, const struct stp_span *span)
{
	const u8 *bytes = sim_span_bytes(span);

	if (bytes)
		*crc = stp_host_crc32c(*crc, bytes, span->length);
	return bytes ? 0 : -EFAULT;
}

int stp_host_write(const struct stp_span *to, const void *from)
{
	struct sim_buffer *buffer = to->pages;
	u8 *bytes = sim_span_bytes(to);

	if (!bytes)
		return -EFAULT;
	memcpy(bytes, from, to->length);
	if (!buffer)
		return 0;
	buffer->writes++;
	if (buffer->after_write)
		buffer->after_write(buffer, bytes - buffer->bytes, to->length);
	return 0;
}

int stp_host_atomic(const struct stp_span *word, u8 operation, u64 value, u64 compare,
		    u64 *original)
{
	const u8 *bytes = sim_span_bytes(word);

	if (!bytes)
		return -EFAULT;
	memcpy(original, bytes, sizeof(*original));
	if (operation == STP_OP_FETCH_ADD)
		value += *original;
	else if (operation == STP_OP_COMPARE_SWAP && *original != compare)
		return 0;
	return stp_host_write(word, &value);
}

/* Every simulated link is a network, so no payload arrives by reference. */
int stp_host_pull(struct stp_engine *engine, const struct stp_packet *packet,
		  const struct stp_span *spans, u32 count)
{
	(void)engine, (void)spans, (void)count;
	fail_msg("opcode %#x came by reference over a network", packet->opcode);
	return -EFAULT;
}

void stp_host_revoke(struct stp_engine *engine, const struct stp_qp *qp, u32 key)
{
	stp_peers_revoke(&sim_node_of(engine)->peers, qp, key);
}

static int describe_route(const struct sim_node *from, const struct stp_gid *to,
			  struct stp_route *route)
{
	*route = (struct stp_route){
		.ends = { .source = from->gid, .destination = *to },
		.max_datagram = from->config.mtu - stp_ip_udp_size(&from->gid),
		.port_mtu = stp_roce_mtu(from->config.mtu),
	};
	return sim_network_find(to) ? 0 : -EHOSTUNREACH;
}

int stp_host_get_route(const struct stp_qp *qp, const struct stp_address *address, u32 qpn,
		       struct stp_route *route)
{
	struct sim_node *from = sim_node_of(qp->engine);
	int error = describe_route(from, &address->gid, route);

	if (!error)
		error = stp_peers_get_route(&from->peers, qp, qpn, route);
	from->routes += !error;
	return error;
}

void stp_host_put_route(struct stp_engine *engine, struct stp_route *route)
{
	struct sim_node *node = sim_node_of(engine);

	if (!stp_link_is_local(route->link))
		stp_peers_put_route(&node->peers, route);
	node->routes--;
}

int stp_host_route_back(struct stp_peers *peers, const struct stp_origin *origin,
			struct stp_route *route)
{
	return describe_route(sim_node_of(peers->engine), &origin->source, route);
}

int stp_host_open_link(struct stp_peers *peers, struct stp_route *route, u32 qpn)
{
	struct sim_node *node = sim_node_of(peers->engine);

	(void)qpn;
	route->link = &node->link;
	node->links++;
	return 0;
}

void stp_host_close_link(struct stp_peers *peers, struct stp_route *route)
{
	(void)route;
	sim_node_of(peers->engine)->links--;
}

void stp_host_completion_event(struct stp_engine *engine, u64 owner)
{
	(void)owner;
	sim_node_of(engine)->completion_events++;
}

void stp_host_async_event(struct stp_engine *engine, enum stp_event event, u64 owner)
{
	(void)owner;
	sim_node_of(engine)->events[event]++;
}
