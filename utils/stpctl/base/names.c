// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "names.h"

#include "libstp/cm/message.h"
#include "libstp/engine/abi/abi.h"
#include "libstp/engine/abi/qp_summary.h"
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/counters/pma_wire.h"

#define LOOK_UP(table, index) \
	((size_t)(index) < STP_ARRAY_SIZE(table) && (table)[index] ? (table)[index] : "unknown")

#define QP(name) [STP_QP_##name] = #name
#define OP(name) [STP_OP_##name] = #name
#define WC(name) [STP_WC_##name] = #name

const char *name_of_qp_type(u32 type)
{
	static const char *const names[] = { QP(RC), QP(UC), QP(UD) };

	return LOOK_UP(names, type);
}

const char *name_of_qp_state(u32 state)
{
	static const char *const names[] = { QP(RESET), QP(INIT), QP(RTR), QP(RTS),
					     QP(SQD),	QP(SQE),  QP(ERR) };

	return LOOK_UP(names, state);
}

const char *name_of_stage(u8 id)
{
#define STAGE_NAME(id, name) name,
	static const char *const names[] = { STP_STAGES(STAGE_NAME) };

	return LOOK_UP(names, id);
}

const char *name_of_opcode(u8 opcode)
{
	static const char *const names[] = {
		OP(SEND_FIRST),
		OP(SEND_MIDDLE),
		OP(SEND_LAST),
		OP(SEND_LAST_IMM),
		OP(SEND_ONLY),
		OP(SEND_ONLY_IMM),
		OP(WRITE_FIRST),
		OP(WRITE_MIDDLE),
		OP(WRITE_LAST),
		OP(WRITE_LAST_IMM),
		OP(WRITE_ONLY),
		OP(WRITE_ONLY_IMM),
		OP(READ_REQUEST),
		OP(READ_RESPONSE_FIRST),
		OP(READ_RESPONSE_MIDDLE),
		OP(READ_RESPONSE_LAST),
		OP(READ_RESPONSE_ONLY),
		OP(ACK),
		OP(ATOMIC_ACK),
		OP(COMPARE_SWAP),
		OP(FETCH_ADD),
		OP(SEND_LAST_INV),
		OP(SEND_ONLY_INV),
		OP(FLUSH),
		OP(ATOMIC_WRITE),
		OP(CNP),
		OP(LONG_REQUEST),
		OP(LONG_ANSWER),
		OP(LONG_DATA),
		OP(REQUEST_MEMORY_REGION),
		OP(MEMORY_REGION_AVAILABLE),
	};

	if (opcode < STP_OP_CNP)
		opcode &= ~STP_WIRE_TRANSPORT_MASK;
	return LOOK_UP(names, opcode);
}

const char *name_of_syndrome(u8 syndrome)
{
	static const char *const naks[] = { "NAK_SEQUENCE", "NAK_INVALID_REQUEST",
					    "NAK_REMOTE_ACCESS", "NAK_REMOTE_OPERATION" };

	if ((syndrome & STP_SYNDROME_KIND_MASK) == STP_SYNDROME_KIND_ACK)
		return "ACK";
	if ((syndrome & STP_SYNDROME_KIND_MASK) == STP_SYNDROME_KIND_RNR)
		return "NAK_RNR";
	return LOOK_UP(naks, syndrome - STP_NAK_SEQUENCE);
}

const char *name_of_long_state(u8 state)
{
	static const char *const names[] = { "waiting", "running",  "cancelled",
					     "faulted", "too-long", "done" };

	return LOOK_UP(names, state);
}

const char *name_of_status(u8 status)
{
	static const char *const names[] = {
		WC(SUCCESS),	       WC(LOC_LEN_ERR),	   WC(LOC_QP_OP_ERR),	 WC(LOC_PROT_ERR),
		WC(WR_FLUSH_ERR),      WC(MW_BIND_ERR),	   WC(BAD_RESP_ERR),	 WC(LOC_ACCESS_ERR),
		WC(REM_INV_REQ_ERR),   WC(REM_ACCESS_ERR), WC(REM_OP_ERR),	 WC(RETRY_EXC_ERR),
		WC(RNR_RETRY_EXC_ERR), WC(REM_ABORT_ERR),  WC(RESP_TIMEOUT_ERR),
	};

	return LOOK_UP(names, status);
}

const char *name_of_completion(u8 opcode)
{
	static const char *const names[] = {
		WC(SEND),	  WC(WRITE),   WC(READ),	   WC(COMPARE_SWAP),
		WC(FETCH_ADD),	  WC(BIND_MW), WC(LOCAL_INV),	   WC(FLUSH),
		WC(ATOMIC_WRITE), WC(RECV),    WC(RECV_WRITE_IMM), WC(LONG_RECV),
	};

	return LOOK_UP(names, opcode);
}

const char *name_of_mad(const u8 mad[STP_MAD_SIZE])
{
	static const char *const cm_names[] = {
		[0x10] = "CM_REQ", "CM_MRA",  "CM_REJ",	     "CM_REP",	    "CM_RTU",
		"CM_DREQ",	   "CM_DREP", "CM_SIDR_REQ", "CM_SIDR_REP",
	};
	const u32 at_attribute = 16;
	struct stp_hello hello;

	if (mad[STP_PMA_AT_CLASS] == STP_CM_CLASS)
		return LOOK_UP(cm_names, stp_get_be(mad + at_attribute, 2));
	if (mad[STP_PMA_AT_CLASS] == STP_PMA_CLASS)
		return "PMA";
	if (!stp_hello_parse(&hello, mad))
		return "MAD";
	if (hello.flags & (STP_HELLO_ALIVE | STP_HELLO_ABSENT))
		return hello.flags & STP_HELLO_ALIVE ? "ALIVE" : "ABSENT";
	return hello.flags & STP_HELLO_QUERY ? "QUERY" : "HELLO";
}
