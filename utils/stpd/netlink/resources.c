// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "libstp/control/resources.h"
#include "utils/stpd/contexts/context.h"
#include "utils/stpd/rdma_cm/id.h"
#include "utils/stpd/rdma_cm/rdma_cm.h"

#define PORT	       1
#define SRQ_TYPE_BASIC 0

struct walk;

/* A kind of resource, with the attributes for a table of them, an entry, and an entry's number. */
struct kind {
	const char *name;
	enum rdma_nldev_command command;
	enum rdma_nldev_attr table, entry, number;
	enum stp_resource_kind listed_as;
	int (*visit_all)(struct walk *walk);
	int (*visit_context)(struct walk *walk);
};

/* One pass over the resources of a kind, which either describes them or only counts them. */
struct walk {
	struct query *query;
	const struct kind *kind;
	bool only_counts;
	u64 count;
	struct nlattr *table, *entry;

	const struct context *context;
	const struct stp_resources *tables;
	u32 num_objects, num_regions;
};

/* Returns the message to add the resource's attributes to, or NULL if it is not to be described. */
static struct nl_msg *begin_entry(struct walk *walk, u32 number, pid_t pid)
{
	struct query *query = walk->query;
	struct nl_msg *message;

	walk->count++;
	if (walk->only_counts ||
	    (!query->is_dump && query_number(query, walk->kind->number, ~number) != number))
		return NULL;
	message = query_begin(query);
	if (query->is_dump) {
		walk->table = nla_nest_start(message, walk->kind->table);
		walk->entry = nla_nest_start(message, walk->kind->entry);
	}
	nla_put_u32(message, walk->kind->number, number);
	if (pid)
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_PID, pid);
	return message;
}

static void send_entry(const struct walk *walk)
{
	if (walk->query->is_dump) {
		nla_nest_end(walk->query->message, walk->entry);
		nla_nest_end(walk->query->message, walk->table);
	}
	query_send(walk->query);
}

/* A number that no other context has for a resource of the same kind. */
static u32 number_of(const struct walk *walk, u32 place)
{
	return place * STP_MAX_CONTEXTS + walk->context->slot - 1;
}

/* Its program may be writing the entry, so this takes a copy. */
static bool read_object(const struct walk *walk, u32 place, struct stp_object_entry *object)
{
	u32 kind = stp_load_acquire(&walk->tables->objects[place].kind);

	*object = walk->tables->objects[place];
	object->kind = kind;
	stp_compiler_barrier();
	return kind == walk->kind->listed_as;
}

static int visit_context(struct walk *walk)
{
	if (begin_entry(walk, walk->context->slot, walk->context->pid))
		send_entry(walk);
	return 0;
}

static void visit_qp(struct walk *walk, const struct stp_object_entry *object)
{
	const struct stp_qp_entry qp = walk->context->page->qp_entries[object->qp.entry];
	bool has_port = qp.summary.state != STP_QP_RESET;
	struct nl_msg *message;

	if (!qp.qpn || (!has_port && walk->query->attributes[RDMA_NLDEV_ATTR_PORT_INDEX]))
		return;
	message = begin_entry(walk, qp.qpn, walk->context->pid);
	if (!message)
		return;
	if (has_port)
		nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	if (qp.type != STP_QP_UD) {
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_RQPN, qp.summary.peer_qpn);
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_RQ_PSN, object->qp.rq_psn);
	}
	nla_put_u32(message, RDMA_NLDEV_ATTR_RES_SQ_PSN, object->qp.sq_psn);
	nla_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, qp.type);
	nla_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, qp.summary.state);
	nla_put_u32(message, RDMA_NLDEV_ATTR_RES_PDN, number_of(walk, object->pd));
	send_entry(walk);
}

static int visit_qps(struct walk *walk)
{
	struct stp_object_entry object;

	for (u32 i = 0; i < walk->num_objects; i++) {
		if (read_object(walk, i, &object) && object.qp.entry < STP_MAX_QPS)
			visit_qp(walk, &object);
	}
	return 0;
}

static int visit_srqs(struct walk *walk)
{
	for (u32 i = 0; i < walk->num_objects; i++) {
		struct stp_object_entry srq;
		struct nl_msg *message =
			read_object(walk, i, &srq)
				? begin_entry(walk, number_of(walk, i), walk->context->pid)
				: NULL;

		if (!message)
			continue;
		nla_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, SRQ_TYPE_BASIC);
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_PDN, number_of(walk, srq.pd));
		/* The tool passes over an SRQ that has no table of QPs. */
		nla_put_flag(message, RDMA_NLDEV_ATTR_RES_QP);
		send_entry(walk);
	}
	return 0;
}

static int visit_regions(struct walk *walk)
{
	for (u32 i = 0; i < walk->num_regions; i++) {
		const struct stp_region_entry *region = &walk->tables->regions[i];
		struct nl_msg *message =
			stp_load_acquire(&region->kind) == STP_RESOURCE_MR
				? begin_entry(walk, number_of(walk, i), walk->context->pid)
				: NULL;

		if (!message)
			continue;
		nla_put_u64(message, RDMA_NLDEV_ATTR_RES_MRLEN, region->length);
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_PDN, number_of(walk, region->pd));
		send_entry(walk);
	}
	return 0;
}

/* Returns how many QPs, SRQs and regions use each object, for the caller to free. */
static u32 *count_users(const struct walk *walk)
{
	const u32 nowhere = walk->num_objects;
	u32 *users = calloc(nowhere + 1, sizeof(*users));

	for (u32 i = 0; users && i < walk->num_objects; i++) {
		struct stp_object_entry object;

		read_object(walk, i, &object);
		if (object.kind == STP_RESOURCE_QP || object.kind == STP_RESOURCE_SRQ)
			users[stp_min(object.pd, nowhere)]++;
		if (object.kind == STP_RESOURCE_QP) {
			users[stp_min(object.qp.send_cq, nowhere)]++;
			users[stp_min(object.qp.recv_cq, nowhere)]++;
		}
	}
	for (u32 i = 0; users && i < walk->num_regions; i++) {
		const struct stp_region_entry *region = &walk->tables->regions[i];
		u32 pd = stp_read_once(&region->pd);

		users[stp_min(pd, nowhere)] += region->kind == STP_RESOURCE_MR;
	}
	return users;
}

static int visit_pds_or_cqs(struct walk *walk)
{
	u32 *users = count_users(walk);

	if (!users)
		return -ENOMEM;
	for (u32 i = 0; i < walk->num_objects; i++) {
		struct stp_object_entry object;
		struct nl_msg *message =
			read_object(walk, i, &object)
				? begin_entry(walk, number_of(walk, i), walk->context->pid)
				: NULL;

		if (!message)
			continue;
		if (object.kind == STP_RESOURCE_CQ)
			nla_put_u32(message, RDMA_NLDEV_ATTR_RES_CQE, object.cq_entries);
		nla_put_u64(message, RDMA_NLDEV_ATTR_RES_USECNT, users[i]);
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_CTXN, walk->context->slot);
		send_entry(walk);
	}
	free(users);
	return 0;
}

static int visit_contexts(struct walk *walk)
{
	int error = 0;

	for (u32 slot = 1; slot <= STP_MAX_CONTEXTS && !error; slot++) {
		struct stp_resources *tables;

		walk->context = context_in_slot(slot);
		if (!walk->context ||
		    !instance_includes(walk->query->device, walk->context->instance))
			continue;
		tables = stp_resources_map(walk->context->page_fd, PROT_READ);
		walk->tables = tables;
		walk->num_objects = tables ? stp_read_once(&tables->num_objects) : 0;
		walk->num_objects = stp_min(walk->num_objects, STP_MAX_OBJECTS);
		walk->num_regions = tables ? stp_read_once(&tables->num_regions) : 0;
		walk->num_regions = stp_min(walk->num_regions, STP_MAX_KEY_SLOTS);
		error = walk->kind->visit_context(walk);
		if (tables)
			munmap(tables, sizeof(*tables));
	}
	return error;
}

/* The kernel's numbers, which its headers leave out. */
enum shown_id_state {
	ID_ADDR_QUERY = 1,
	ID_ADDR_RESOLVED = 2,
	ID_CONNECT = 5,
	ID_DISCONNECT = 6,
	ID_ADDR_BOUND = 7,
	ID_LISTEN = 8,
};

static enum shown_id_state state_of(const struct id *id)
{
	switch (id->record.state) {
	case STP_CM_ID_LISTENING:
		return ID_LISTEN;
	case STP_CM_ID_RESOLVING:
		return ID_ADDR_QUERY;
	case STP_CM_ID_RESOLVED:
		return ID_ADDR_RESOLVED;
	case STP_CM_ID_CONNECTING:
		return id->connection && id->connection->state < STP_CM_DREQ_SENT ? ID_CONNECT
										  : ID_DISCONNECT;
	default:
		return ID_ADDR_BOUND;
	}
}

static void put_address(struct nl_msg *message, int type, const union stp_sockaddr *address)
{
	struct sockaddr_storage whole = { 0 };

	memcpy(&whole, address, sizeof(*address));
	if (whole.ss_family)
		nla_put(message, type, sizeof(whole), &whole);
}

static bool is_on_device(const struct id *id, const struct instance *device)
{
	const struct instance *chosen = id->session->instance;

	if (id_has_device(id))
		return !device->rail || id->record.device.node_guid == device->table.port.node_guid;
	for (u32 i = 0; i < chosen->num_devices; i++) {
		if (instance_includes(device, instance_device(chosen, i)))
			return id->record.state == STP_CM_ID_LISTENING;
	}
	return false;
}

/* As in the kernel, a listener on every address belongs to each device, but to no port. */
static void visit_id(const struct id *id, void *argument)
{
	const struct stp_cm_record *record = &id->record;
	bool has_port = id_has_device(id);
	struct walk *walk = argument;
	struct nl_msg *message;

	if (!is_on_device(id, walk->query->device) ||
	    (!has_port && walk->query->attributes[RDMA_NLDEV_ATTR_PORT_INDEX]))
		return;
	message = begin_entry(walk, id->serial, id->session->pid);
	if (!message)
		return;
	if (has_port)
		nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, PORT);
	if (id->connection) {
		nla_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, id->connection->ours.qpn);
		nla_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, record->qp_type);
	}
	nla_put_u32(message, RDMA_NLDEV_ATTR_RES_PS, record->port_space);
	nla_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, state_of(id));
	put_address(message, RDMA_NLDEV_ATTR_RES_SRC_ADDR, &record->source);
	put_address(message, RDMA_NLDEV_ATTR_RES_DST_ADDR, &record->destination);
	send_entry(walk);
}

static int visit_ids(struct walk *walk)
{
	rdma_cm_for_each_id(visit_id, walk);
	return 0;
}

#define KIND(name, NAME, NUMBER)                                           \
	name, RDMA_NLDEV_CMD_RES_##NAME##_GET, RDMA_NLDEV_ATTR_RES_##NAME, \
		RDMA_NLDEV_ATTR_RES_##NAME##_ENTRY, RDMA_NLDEV_ATTR_RES_##NUMBER

/* In the kernel's order. */
static const struct kind kinds[] = {
	{ KIND("pd", PD, PDN), STP_RESOURCE_PD, visit_contexts, visit_pds_or_cqs },
	{ KIND("cq", CQ, CQN), STP_RESOURCE_CQ, visit_contexts, visit_pds_or_cqs },
	{ KIND("qp", QP, LQPN), STP_RESOURCE_QP, visit_contexts, visit_qps },
	{ KIND("cm_id", CM_ID, CM_IDN), STP_RESOURCE_FREE, visit_ids, NULL },
	{ KIND("mr", MR, MRN), STP_RESOURCE_MR, visit_contexts, visit_regions },
	{ KIND("ctx", CTX, CTXN), STP_RESOURCE_FREE, visit_contexts, visit_context },
	{ KIND("srq", SRQ, SRQN), STP_RESOURCE_SRQ, visit_contexts, visit_srqs },
};

int resources_summarise(struct query *query)
{
	struct nl_msg *message = query_begin(query);
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY);

	for (size_t i = 0; i < STP_ARRAY_SIZE(kinds); i++) {
		struct walk walk = { query, &kinds[i], .only_counts = true };
		struct nlattr *entry = nla_nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
		int error = kinds[i].visit_all(&walk);

		if (error)
			return error;
		nla_put_string(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, kinds[i].name);
		nla_put_u64(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, walk.count);
		nla_nest_end(message, entry);
	}
	nla_nest_end(message, table);
	query_send(query);
	return 0;
}

int resources_list(struct query *query, enum rdma_nldev_command command)
{
	for (size_t i = 0; i < STP_ARRAY_SIZE(kinds); i++) {
		struct walk walk = { .query = query, .kind = &kinds[i] };
		int error;

		if (kinds[i].command != command)
			continue;
		error = kinds[i].visit_all(&walk);
		return error || query->is_dump || query->num_messages ? error : -ENOENT;
	}
	return -EOPNOTSUPP;
}
