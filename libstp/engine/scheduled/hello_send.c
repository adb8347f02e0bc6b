// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Apart from hello.c, which also serves programs that host no engine. */
#include "libstp/engine/wire/hello.h"
#include "libstp/engine/extensions/debug/faults.h"
#include "libstp/engine/extensions/debug/taps.h"
#include "libstp/engine/verbs/qp.h"

void stp_hello_send(struct stp_engine *engine, const struct stp_address *address,
		    const struct stp_hello *hello, const struct stp_qp *qp)
{
	struct stp_route route;
	u8 mad[STP_MAD_SIZE];
	const u8 opcode = STP_WIRE_UD | STP_OP_SEND_ONLY;
	struct stp_packet packet = {
		.traits = stp_opcodes[opcode].traits,
		.opcode = opcode,
		.form = STP_PAYLOAD_BYTES,
		.dest_qpn = STP_GSI_QPN,
		.length = STP_MAD_SIZE,
		.bytes = mad,
		.qkey = STP_GSI_QKEY,
		.source_qpn = STP_GSI_QPN,
	};

	if (engine->inspection.config.link_is_down || (qp && qp->injector && stp_is_cut_off(qp)))
		return;
	if (stp_host_get_route(engine, STP_QP_UD, address, STP_GSI_QPN, &route))
		return;
	stp_hello_build(hello, mad);
	if (qp && qp->taps)
		stp_tap_outgoing(qp, &route, (struct stp_batch){ &packet, 1 }, STP_RECORD_SENT);
	if (route.link->ops->room(route.link).packets)
		route.link->ops->send(&route, qp, &packet, 1);
	stp_host_put_route(engine, &route);
}
