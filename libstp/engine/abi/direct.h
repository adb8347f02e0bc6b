/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The commands behind the direct verbs, which are part of the device ABI. Each acts on one object,
 * and has one struct stp_direct_NAME that travels to the host and, on success, back. The structs
 * cross into the kernel as they are: fixed-width fields, no padding, and addresses as u64.
 */
#ifndef STP_ENGINE_ABI_DIRECT_H
#define STP_ENGINE_ABI_DIRECT_H

#include "abi.h"
#include "debug_config.h"
#include "region_name.h"

enum stp_direct_target {
	STP_ON_DEVICE,
	STP_ON_PD,
	STP_ON_QP,
};

#define STP_DIRECT_MAX_SIZE 1024

/* The device */

enum stp_capability {
	STP_CAP_PERSISTENT_REGIONS = 1 << 0,
	STP_CAP_LONG_TRANSFERS = 1 << 1,
	STP_CAP_DIRECTED_PLACEMENT = 1 << 2,
};

struct stp_direct_query {
	u64 caps;
	u32 in_kernel;
	u32 reserved;
};

/*
 * Takes the oldest sentence that the host has kept about the failures of the context's QPs, or
 * gives an empty one. It keeps them from the first such command on. The user host prints its own.
 */
struct stp_direct_explain {
	char sentence[STP_SENTENCE_SIZE];
	u32 missed; /* how many it had no room for, once none is left */
	u32 reserved;
};

/* For the QPs that the context creates from now on. */
struct stp_direct_set_faults {
	struct stp_faults faults;
};

/* X(number, name, target) */
#define STP_DEVICE_COMMANDS(X) \
	X(0, query, STP_ON_DEVICE) X(1, explain, STP_ON_DEVICE) X(2, set_faults, STP_ON_DEVICE)

/* Persistent regions: 8 to 23 */

/*
 * Names a memory region, which maps all of `memory` from its start. The caller keeps both files
 * open until the name is gone.
 */
struct stp_direct_name_region {
	struct stp_name name;
	u32 key;
	s32 memory; /* for peers on this host to map, or -1 */
	s32 file;   /* that FLUSH makes the bytes durable in, or -1 */
	u32 reserved;
};

/* EAGAIN: requests are still under way, so ask again. After EIO from a sync, the name is gone. */
struct stp_direct_unname_region {
	u32 key;
	u32 has_late_writer; /* out: a stopped peer may yet write through its mapping of the file */
};

/* See stp_opening_poll(). */
struct stp_direct_open_region {
	struct stp_name name;
	u32 is_first;
	u32 key;
	u64 address;
	u64 length;
	u32 access;
	u32 ticket;
};

/*
 * Follows open_region, with its key and ticket, and gives the ticket of the lease. The addresses
 * hold until the QP is reset, destroyed or given another peer.
 */
struct stp_direct_map_region {
	u32 key;
	u32 ticket;
	s32 memory; /* which the caller must close */
	u32 place;  /* among the QP's mappings; any earlier one there has been dropped */
	u64 lease;  /* the address of a struct stp_lease, which the host may replace */
	u64 owner;  /* of a robust futex that the owner holds while it lives, or zero */
};

#define STP_REGION_COMMANDS(X)         \
	X(8, name_region, STP_ON_PD)   \
	X(9, unname_region, STP_ON_PD) \
	X(10, open_region, STP_ON_QP)  \
	X(11, map_region, STP_ON_QP)

/* Long transfers: 24 to 39 */

#define STP_MAX_LONG_LENGTH (1ULL << 46)

enum stp_long_limit {
	STP_MAX_LONG_REQUESTS = 64, /* sends, and as many receives, on a QP */
	STP_MIN_LONG_WINDOW = 1 << 18,
	STP_DEFAULT_LONG_WINDOW = 1 << 25,
	STP_MAX_LONG_WINDOW = 1 << 28,
};

/* A send also needs a descriptor with the same wr_id, after the command. */
struct stp_direct_post_long {
	u64 wr_id;
	u64 address;
	u64 length;
	u32 window; /* zero asks the host to choose */
	u32 is_receive;
};

struct stp_direct_query_long {
	u64 wr_id;
	u64 length;
	u64 moved;
	u32 window;
	u32 has_begun;
};

struct stp_direct_cancel_long {
	u64 wr_id;
};

#define STP_LONG_COMMANDS(X) \
	X(24, post_long, STP_ON_QP) X(25, query_long, STP_ON_QP) X(26, cancel_long, STP_ON_QP)

/* Directed placement: 40 to 47 */

#define STP_MAX_UNIT_HEADER 256
#define STP_MAX_TAGS	    16384

struct stp_unit_field {
	u16 offset;
	u8 size;
	u8 little_endian;
};

struct stp_unit_format {
	u32 header_length;
	u32 alignment;
	struct stp_unit_field tag, offset, length, opcode;
	u32 opcode_mask;
	u32 opcode_value;
};

enum stp_unit_status {
	STP_UNIT_PLACED,
	STP_UNIT_INLINE,
	STP_UNIT_UNKNOWN_TAG,
	STP_UNIT_OUT_OF_RANGE,
	STP_UNIT_BAD_BUFFER,
	STP_UNIT_WITHDRAWN,
	STP_UNIT_TRUNCATED,
};

/* In the receive, it stands before the `length` bytes that are kept of each unit. */
struct stp_unit_report {
	u32 status;
	u32 length;
};

static inline u64 stp_unit_space(u64 length)
{
	return sizeof(struct stp_unit_report) + ((length + 7) & ~7ULL);
}

struct stp_direct_set_placement {
	struct stp_unit_format format;
};

struct stp_direct_post_tag {
	u64 tag;
	u32 count;
	u32 reserved;
	struct stp_sge sge[STP_MAX_SGE];
};

struct stp_direct_withdraw_tag {
	u64 tag;
};

#define STP_PLACEMENT_COMMANDS(X)       \
	X(40, set_placement, STP_ON_QP) \
	X(41, post_tag, STP_ON_QP)      \
	X(42, withdraw_tag, STP_ON_QP)

/* All of them */

#define STP_DIRECT_COMMANDS(X) \
	STP_DEVICE_COMMANDS(X) STP_REGION_COMMANDS(X) STP_LONG_COMMANDS(X) STP_PLACEMENT_COMMANDS(X)

#define STP_DIRECT_ID(name) STP_DIRECT_ID_##name

/* For the list above. A host says how it declares a command's handler, and how it calls one. */
#define STP_DIRECT_PROTOTYPE(number, name, target) int STP_DIRECT_HANDLER(name);
#define STP_DIRECT_CASE(number, name, target) \
	case number:                          \
		return STP_DIRECT_CALL(name);

enum stp_direct_command {
#define X(number, name, target) STP_DIRECT_ID(name) = (number),
	STP_DIRECT_COMMANDS(X)
#undef X
	STP_NUM_DIRECT_COMMANDS = 48
};

#define X(number, name, target)                                                 \
	_Static_assert(sizeof(struct stp_direct_##name) <= STP_DIRECT_MAX_SIZE, \
		       #name " is too long");
STP_DIRECT_COMMANDS(X)
#undef X

struct stp_direct_shape {
	u32 size; /* zero if there is no such command */
	enum stp_direct_target target;
};

static inline struct stp_direct_shape stp_direct_shape(u32 command)
{
	static const struct stp_direct_shape shapes[STP_NUM_DIRECT_COMMANDS] = {
#define X(number, name, target) [number] = { sizeof(struct stp_direct_##name), target },
		STP_DIRECT_COMMANDS(X)
#undef X
	};

	return command < STP_NUM_DIRECT_COMMANDS ? shapes[command] : (struct stp_direct_shape){};
}

#endif
