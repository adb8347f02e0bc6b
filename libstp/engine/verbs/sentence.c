// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "sentence.h"

#include "libstp/engine/abi/abi.h"

#define NAME_IN(names, index, otherwise) \
	((index) < STP_ARRAY_SIZE(names) && (names)[index] ? (names)[index] : (otherwise))

void stp_say(struct stp_sentence *sentence, const char *format, ...)
{
	u32 room = sizeof(sentence->text) - sentence->length;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = sentence->format(sentence->text + sentence->length, room, format, arguments);
	va_end(arguments);
	if (length > 0)
		sentence->length += stp_min(length, room - 1);
}

void stp_say_gid(struct stp_sentence *sentence, const struct stp_gid *gid)
{
	const u8 *raw = gid->raw;

	if (stp_gid_is_ipv4(gid)) {
		stp_say(sentence, "%u.%u.%u.%u", raw[12], raw[13], raw[14], raw[15]);
		return;
	}
	for (u32 i = 0; i < sizeof(gid->raw); i += 2)
		stp_say(sentence, "%s%x", i ? ":" : "", raw[i] << 8 | raw[i + 1]);
}

static void say_bits(struct stp_sentence *sentence, u32 bits, const char *prefix,
		     const char *const *names, u32 num_names)
{
	for (; bits; bits &= bits - 1) {
		u32 bit = __builtin_ctz(bits);
		const char *separator = bits & (bits - 1) ? " | " : "";

		if (bit < num_names)
			stp_say(sentence, "%s%s%s", prefix, names[bit], separator);
		else
			stp_say(sentence, "0x%x%s", 1U << bit, separator);
	}
}

void stp_say_access(struct stp_sentence *sentence, u32 access)
{
	static const char *const names[] = {
		"LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC", "MW_BIND",
		"ZERO_BASED",  "ON_DEMAND",    "HUGETLB",     "FLUSH_GLOBAL",  "FLUSH_PERSISTENT",
	};

	say_bits(sentence, access, "IBV_ACCESS_", names, STP_ARRAY_SIZE(names));
}

void stp_say_attributes(struct stp_sentence *sentence, u32 mask)
{
	static const char *const names[] = {
		"STATE",
		"CUR_STATE",
		"EN_SQD_ASYNC_NOTIFY",
		"ACCESS_FLAGS",
		"PKEY_INDEX",
		"PORT",
		"QKEY",
		"AV",
		"PATH_MTU",
		"TIMEOUT",
		"RETRY_CNT",
		"RNR_RETRY",
		"RQ_PSN",
		"MAX_QP_RD_ATOMIC",
		"ALT_PATH",
		"MIN_RNR_TIMER",
		"SQ_PSN",
		"MAX_DEST_RD_ATOMIC",
		"PATH_MIG_STATE",
		"CAP",
		"DEST_QPN",
	};

	say_bits(sentence, mask, "IBV_QP_", names, STP_ARRAY_SIZE(names));
}

const char *stp_name_of_state(u32 state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return NAME_IN(names, state, "an unknown state");
}

const char *stp_name_of_type(u32 type)
{
	static const char *const names[] = { [STP_QP_RC] = "RC", "UC", "UD" };

	return NAME_IN(names, type, "unknown");
}

const char *stp_name_of_status(u32 status)
{
#define STATUS(name) [STP_WC_##name] = "IBV_WC_" #name
	static const char *const names[] = {
		STATUS(SUCCESS),	   STATUS(LOC_LEN_ERR),	   STATUS(LOC_QP_OP_ERR),
		STATUS(LOC_PROT_ERR),	   STATUS(WR_FLUSH_ERR),   STATUS(MW_BIND_ERR),
		STATUS(BAD_RESP_ERR),	   STATUS(LOC_ACCESS_ERR), STATUS(REM_INV_REQ_ERR),
		STATUS(REM_ACCESS_ERR),	   STATUS(REM_OP_ERR),	   STATUS(RETRY_EXC_ERR),
		STATUS(RNR_RETRY_EXC_ERR), STATUS(REM_ABORT_ERR),  STATUS(RESP_TIMEOUT_ERR),
	};

	return NAME_IN(names, status, "an unknown status");
}

const char *stp_name_of_work(u32 opcode)
{
	static const char *const names[] = {
		[STP_WR_WRITE] = "WRITE",
		[STP_WR_WRITE_IMM] = "WRITE with immediate",
		[STP_WR_SEND] = "SEND",
		[STP_WR_SEND_IMM] = "SEND with immediate",
		[STP_WR_READ] = "READ",
		[STP_WR_COMPARE_SWAP] = "compare-and-swap",
		[STP_WR_FETCH_ADD] = "fetch-and-add",
		[STP_WR_LOCAL_INV] = "local invalidation",
		[STP_WR_BIND_MW] = "bind",
		[STP_WR_SEND_INV] = "SEND with invalidation",
		[STP_WR_FLUSH] = "FLUSH",
		[STP_WR_ATOMIC_WRITE] = "ATOMIC WRITE",
		[STP_WR_LONG_SEND] = "long send",
	};

	return NAME_IN(names, opcode, "request");
}
