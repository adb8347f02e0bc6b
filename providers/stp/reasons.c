// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Why a command of the device has failed. */
#include <stdio.h>
#include <string.h>

#include "libstp/engine/verbs/qp.h"
#include "libstp/os/log.h"
#include "libstp/os/memlock.h"
#include "provider.h"
#include "libstp/engine/transport/qp_life.h"

#define SHORTAGE(limit) \
	"the device has " limit " of them, or memory has run out (with the module, see ulimit -l)"
#define NOT_RC "the QP is not an RC QP"

/* A call stands for all whose names begin with it. The first row that fits is the one. */
static const struct reason {
	const char *call;
	int error;
	const char *text;
} reasons[] = {
	{ "ibv_open_device", EINVAL, "a setting in the environment is wrong" },
	{ "ibv_alloc_pd", ENOMEM, SHORTAGE("max_pd") },
	{ "ibv_dealloc_pd", EBUSY,
	  "a QP, SRQ, CQ, region, window, AH or parent domain still uses the PD" },
	{ "ibv_create_cq", ENOMEM, SHORTAGE("max_cq") },
	{ "ibv_resize_cq", EINVAL, "the CQ holds more completions than that" },
	{ "ibv_destroy_cq", EBUSY, "a QP still uses the CQ" },
	{ "ibv_create_srq", ENOMEM, SHORTAGE("max_srq") },
	{ "ibv_modify_srq", EINVAL, "srq_limit is above the SRQ's max_wr" },
	{ "ibv_destroy_srq", EBUSY, "a QP still uses the SRQ" },
	{ "ibv_create_qp", ENOMEM, SHORTAGE("max_qp") },
	{ "ibv_modify_qp", EADDRINUSE,
	  "the peer is reached by UDP, and another program has the port; see stpctl doctor" },
	{ "ibv_modify_qp", EINVAL, "a connected QP cannot move between a local and a remote peer" },
	{ "ibv_destroy_qp", EBUSY, "the QP is still attached to a multicast group" },
	{ "ibv_attach_mcast", EINVAL, "it takes a UD QP and a multicast GID" },
	{ "ibv_attach_mcast", ENOMEM, "that is beyond max_mcast_grp or max_mcast_qp_attach" },
	{ "ibv_attach_mcast", EADDRINUSE, "another program has the UDP port; see stpctl doctor" },
	{ "ibv_attach_mcast", ENODEV, "no interface of the port can join the group" },
	{ "ibv_detach_mcast", EINVAL, "the QP is not attached to that group" },
	{ "ibv_reg_mr", ENOMEM, SHORTAGE("max_mr") },
	{ "ibv_rereg_mr", EBUSY, "a window is still bound to the region" },
	{ "ibv_dereg_mr", EBUSY, "a window is still bound to the region" },
	{ "ibv_advise_mr", ENOENT, "an lkey is wrong, or no longer registered" },
	{ "ibv_advise_mr", EPERM, "a region is of another PD, or lacks IBV_ACCESS_LOCAL_WRITE" },
	{ "ibv_advise_mr", EINVAL, "a region lacks IBV_ACCESS_ON_DEMAND" },
	{ "ibv_advise_mr", EFAULT, "a range is not within its region, or is not mapped" },
	{ "ibv_advise_mr", EOPNOTSUPP, "the kernel device has no on-demand paging" },
	{ "ibv_alloc_mw", EINVAL, "the type is neither 1 nor 2" },
	{ "ibv_alloc_mw", ENOMEM, SHORTAGE("max_mw") },
	{ "stpdv_create_region", EEXIST, "the PD has a region of that name" },
	{ "stpdv_create_region", EBUSY, "another region has the file" },
	{ "stpdv_create_region", EINVAL,
	  "the file is empty, longer than the region, or not a regular one" },
	{ "stpdv_create_region", ENOENT,
	  "the directory is missing, or the file is and the length is 0" },
	{ "stpdv_create_region", ENOMEM, "the PD has too many regions, or memory has run out" },
	{ "stpdv_close_region", EIO, "the file could not be synced, or the device has gone" },
	{ "stpdv_open_region", EINVAL, "it takes an RC QP that has reached RTR" },
	{ "stpdv_open_region", ENOENT, "the PD of the peer's QP has no region of that name" },
	{ "stpdv_open_region", ECONNRESET, "the QP is in ERR" },
	{ "stpdv_open_region", ETIMEDOUT, "the peer has not answered in time" },
	{ "stpdv_open_region", EOPNOTSUPP, "the peer has not agreed to scheduled transfer" },
	{ "stpdv_post_long", EEXIST, "another long transfer of the QP has that wr_id" },
	{ "stpdv_post_long", ENOMEM, "the QP has 64 of them already, or memory has run out" },
	{ "stpdv_query_long", ENOENT, "no long transfer of the QP has that wr_id" },
	{ "stpdv_cancel_long", ENOENT, "no long transfer of the QP has that wr_id" },
	{ "stpdv_set_placement", EOPNOTSUPP, NOT_RC },
	{ "stpdv_set_placement", EINVAL,
	  "a length, the alignment, a field or the opcode's mask breaks the rules of stpdv_set_placement(3)" },
	{ "stpdv_set_placement", EBUSY, "a message is arriving" },
	{ "stpdv_post_tag", EINVAL,
	  "the QP has no placement, the tag does not fit its field, or the buffer is above max_msg_sz" },
	{ "stpdv_post_tag", EACCES,
	  "an SGE is not within a region of the QP's PD that has IBV_ACCESS_LOCAL_WRITE" },
	{ "stpdv_post_tag", EEXIST, "the tag is posted already" },
	{ "stpdv_post_tag", ENOMEM, "the QP has STPDV_MAX_TAGS already, or memory has run out" },
	{ "stpdv_withdraw_tag", ENOENT, "the tag is not posted" },
	{ "ibv_open_device", EIO, "stpd cannot be reached; see stpctl doctor" },
	{ "", EIO,
	  "the device has gone (stpd died, or the link was deleted), or it was opened before a fork" },
	{ "", EFBIG, "its memory or file would exceed the limit on file sizes; see ulimit -f" },
	{ "", EMFILE, "the process has run out of descriptors; see ulimit -n" },
	{ "", ENOMEM, "memory has run out (with the module, see ulimit -l)" },
};

static const char *find_reason(const char *call, int error)
{
	for (const struct reason *row = reasons; row < reasons + STP_ARRAY_SIZE(reasons); row++)
		if (row->error == error && !strncmp(call, row->call, strlen(row->call)))
			return row->text;
	return strerror(error);
}

void stp_explain_errno(const char *call, int error)
{
	stp_explain(error, call, "%s", find_reason(call, error));
}

static int conclude(const char *call, int error, const struct stp_sentence *reason)
{
	if (!reason->length)
		return stp_explained(call, error);
	stp_explain(error, call, "%s", reason->text);
	return error;
}

static bool is_wanted(int error)
{
	return error && stp_log_explains();
}

static void check_range(struct stp_sentence *reason, const char *name, u32 value, u32 least,
			u32 most)
{
	if (!reason->length && (value < least || value > most))
		stp_say(reason, "%s is %d, outside %u to %u", name, (int)value, least, most);
}

int stp_explained_cq(const char *call, int error, u32 entries)
{
	struct stp_sentence reason = { .format = vsnprintf };

	if (error == EINVAL)
		check_range(&reason, "cqe", entries, 1, STP_MAX_CQE);
	return conclude(call, error, &reason);
}

int stp_explained_srq(int error, const struct ibv_srq_attr *attr)
{
	struct stp_sentence reason = { .format = vsnprintf };

	if (error == EINVAL) {
		check_range(&reason, "max_wr", attr->max_wr, 1, STP_MAX_WR);
		check_range(&reason, "max_sge", attr->max_sge, 0, STP_MAX_SGE);
	}
	return conclude("ibv_create_srq", error, &reason);
}

int stp_explained_qp(int error, const struct ibv_qp_init_attr *attr)
{
	struct stp_sentence reason = { .format = vsnprintf };
	const struct ibv_qp_cap *cap = &attr->cap;

	if (error == EINVAL) {
		check_range(&reason, "max_send_wr", cap->max_send_wr, 0, STP_MAX_WR);
		check_range(&reason, "max_send_sge", cap->max_send_sge, 0, STP_MAX_SGE);
		check_range(&reason, "max_inline_data", cap->max_inline_data, 0, STP_MAX_INLINE);
		check_range(&reason, "max_recv_wr", cap->max_recv_wr, 0, STP_MAX_WR);
		check_range(&reason, "max_recv_sge", cap->max_recv_sge, 0, STP_MAX_SGE);
	}
	return conclude("ibv_create_qp", error, &reason);
}

static void say_connection_flaw(struct stp_sentence *reason, int error, struct ibv_context *context,
				const struct stp_qp_attr *attr, u32 mask)
{
	struct stp_device_info info;

	if (error == EINVAL && mask & STP_ATTR_PATH_MTU && !COMMAND(context, query, &info) &&
	    128U << attr->path_mtu > info.active_mtu)
		stp_say(reason, "path_mtu is %u bytes, above the port's active_mtu of %u",
			128U << attr->path_mtu, info.active_mtu);
	else
		stp_say(reason, "%s", find_reason("ibv_modify_qp", error));
}

int stp_explained_transition(int error, const struct stp_verbs_qp *qp,
			     const struct stp_qp_attr *attr, u32 mask)
{
	struct stp_sentence reason = { .format = vsnprintf };
	struct stp_qp_attr now;

	if (!is_wanted(error) || COMMAND(qp->ibv.context, query_qp, qp->handle, &now))
		return stp_explained("ibv_modify_qp", error);
	if (error != EIO)
		stp_qp_say_flaw(&reason, (enum stp_qp_type)qp->ibv.qp_type, &now, attr, mask);
	if (!reason.length)
		say_connection_flaw(&reason, error, qp->ibv.context, attr, mask);
	stp_explain(error, "ibv_modify_qp", "QP 0x%x, from %s to %s: %s", qp->ibv.qp_num,
		    stp_name_of_state(now.state),
		    stp_name_of_state(mask & STP_ATTR_STATE ? attr->state : now.state),
		    reason.text);
	return error;
}

int stp_explained_address(const char *call, int error, struct ibv_context *context,
			  const struct stp_address *address)
{
	struct stp_sentence reason = { .format = vsnprintf };
	struct stp_gid source = {};

	if (!is_wanted(error) || error == EIO || error == ENOMEM)
		return stp_explained(call, error);
	if (stp_gid_is_zero(&address->gid) && !address->source_index) {
		stp_say(&reason, "RoCE needs is_global and a dgid");
	} else if (ibv_query_gid(context, STP_PORT, address->source_index, (void *)&source) ||
		   stp_gid_is_zero(&source)) {
		stp_say(&reason, "sgid_index %u has no GID; ibv_devinfo -v lists them",
			address->source_index);
	} else {
		stp_say(&reason, "dgid ");
		stp_say_gid(&reason, &address->gid);
		stp_say(&reason, " %s sgid_index %u, which is ",
			stp_gid_is_ipv4(&source) == stp_gid_is_ipv4(&address->gid)
				? "cannot be reached from"
				: "is of another IP version than",
			address->source_index);
		stp_say_gid(&reason, &source);
	}
	return conclude(call, error, &reason);
}

static void say_invalid_region(struct stp_sentence *reason, const struct stp_region *region)
{
	u32 unknown = region->access & ~((STP_ACCESS_FLUSH_GLOBAL << 1) - 1);

	if (unknown) {
		stp_say(reason, "it does not take ");
		stp_say_access(reason, unknown);
	} else if (region->access & STP_ACCESS_REMOTE_CHANGE &&
		   !(region->access & STP_ACCESS_LOCAL_WRITE)) {
		stp_say_access(reason, region->access & STP_ACCESS_REMOTE_CHANGE);
		stp_say(reason, " needs IBV_ACCESS_LOCAL_WRITE");
	} else if (!region->length) {
		stp_say(reason, "the length is 0");
	} else if (region->length > ~stp_max(region->address, region->iova)) {
		stp_say(reason, "the range passes the end of the address space");
	}
}

int stp_explained_region(const char *call, int error, const struct stp_region *region)
{
	struct stp_sentence reason = { .format = vsnprintf };

	if (error == EINVAL)
		say_invalid_region(&reason, region);
	else if (error == EFAULT)
		stp_say(&reason, "the %llu bytes at 0x%llx are not all mapped for %s",
			STP_LLU(region->length), STP_LLU(region->address),
			region->access & STP_ACCESS_LOCAL_WRITE ? "writing" : "reading");
	else if (error == EOPNOTSUPP && region->access & STP_ACCESS_ON_DEMAND)
		stp_say(&reason, "the kernel device has no IBV_ACCESS_ON_DEMAND");
	else if ((error == ENOMEM || error == EPERM) && stp_memlock_limit() != UINT64_MAX)
		stp_say(&reason,
			"%llu more bytes would pass ulimit -l, which is %llu KiB, or the device has max_mr regions",
			STP_LLU(region->length), STP_LLU(stp_memlock_limit() / 1024));
	return conclude(call, error, &reason);
}

int stp_explained_long(int error, const struct ibv_qp *qp,
		       const struct stp_direct_post_long *request)
{
	struct stp_sentence reason = { .format = vsnprintf };

	if (error == EINVAL && qp->qp_type != IBV_QPT_RC)
		stp_say(&reason, NOT_RC);
	else if (error == EINVAL && qp->state == IBV_QPS_RESET)
		stp_say(&reason, "the QP is in RESET");
	else if (error == EINVAL &&
		 request->length > stp_min(STP_MAX_LONG_LENGTH, ~request->address))
		stp_say(&reason,
			"the length is above 2^46, or passes the end of the address space");
	else if (error == EINVAL)
		stp_say(&reason, "the window is %u, not a power of two from %u to %u",
			request->window, STP_MIN_LONG_WINDOW, STP_MAX_LONG_WINDOW);
	return conclude(request->is_receive ? "stpdv_post_long_recv" : "stpdv_post_long_send",
			error, &reason);
}

void stp_explain_draft(const struct stp_verbs_qp *qp, u32 opcode)
{
	u32 state = stp_read_once(&qp->state);

	if (state < IBV_QPS_RTS)
		stp_explain(EINVAL, POSTING_A_SEND, "QP 0x%x is in %s, and has not reached RTS",
			    qp->ibv.qp_num, stp_name_of_state(state));
	else if (opcode >= STP_NUM_WR_OPCODES || !(qp->sq.opcodes >> opcode & 1))
		stp_explain(EINVAL, POSTING_A_SEND, "QP 0x%x is %s, which takes no %s (opcode %u)",
			    qp->ibv.qp_num, stp_name_of_type(qp->ibv.qp_type),
			    stp_name_of_work(opcode), opcode);
	else
		stp_explain(EINVAL, POSTING_A_SEND, "the device has no IBV_SEND_IP_CSUM");
}
