// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads another machine's PMA, which need not be ours, through a umad file of stpd's. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format.h"
#include "libstp/control/client.h"
#include "libstp/os/log.h"
#include "sources.h"

#define TIMEOUT_MS 500
#define RETRIES	   3

struct session {
	int control;
	int answers;
	struct stp_gid peer;
	struct stp_umad answer;
	bool is_known[STP_NUM_PORT_COUNTERS];
	struct figure figures[STP_NUM_PORT_COUNTERS];
};

static int open_umad(struct session *session, const struct source *source)
{
	struct stp_request request = { .type = STP_REQUEST_UMAD_OPEN,
				       .netdevs = source->settings.netdevs };
	struct stp_reply reply;
	int ends[2], error;

	memcpy(request.kernel_device, source->kernel_device, sizeof(request.kernel_device));
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	session->answers = ends[0];
	error = stp_control_call(session->control, &request, &(struct stp_fds){ 1, { ends[1] } },
				 &reply, NULL);
	close(ends[1]);
	return error;
}

/* Fails with EOPNOTSUPP if the answer has a bad status. */
static int get(struct session *session, u16 attribute)
{
	struct stp_request request = {
		.type = STP_REQUEST_UMAD,
		.umad.header = { .timeout_ms = TIMEOUT_MS,
				 .retries = RETRIES,
				 .length = sizeof(request.umad),
				 .grh_present = true },
		.umad.mad = { STP_PMA_VERSION, STP_PMA_CLASS, STP_PMA_VERSION,
			      STP_PMA_GET, [STP_PMA_AT_PORT_SELECT] = 1 },
	};
	struct stp_umad *answer = &session->answer;
	struct stp_reply reply;
	int error;

	memcpy(request.umad.header.gid, &session->peer, sizeof(session->peer));
	stp_put_be(request.umad.mad + STP_PMA_AT_ATTRIBUTE, 2, attribute);
	error = stp_control_call(session->control, &request,
				 &(struct stp_fds){ 1, { session->answers } }, &reply, NULL);
	if (error)
		return error;
	if (read(session->answers, answer, sizeof(*answer)) != sizeof(*answer))
		return -ECONNRESET;
	if (answer->header.status)
		return -(int)answer->header.status;
	return stp_get_be(answer->mad + STP_PMA_AT_STATUS, 2) ? -EOPNOTSUPP : 0;
}

/* Takes the first `count` fields, in place of any narrower ones taken before. */
static int take(struct session *session, enum stp_pma_attribute_index index, u32 count)
{
	const struct stp_pma_attribute *attribute = &stp_pma_attributes[index];
	int error = count ? get(session, attribute->id) : 0;

	for (u32 i = 0; !error && i < stp_min(count, attribute->num_fields); i++) {
		const struct stp_pma_field *field = &attribute->fields[i];
		struct figure *figure = &session->figures[field->counter];

		session->is_known[field->counter] = true;
		figure->value = stp_pma_field_get(field, session->answer.mad + STP_PMA_AT_DATA);
		figure->has_lost_counts = figure->value == stp_pma_field_max(field);
	}
	return error;
}

/* PortCountersExtended has the data and packet counts, then the four by kind, then the errors. */
static u32 count_extended_fields(const u8 *class_port_info)
{
	u16 capabilities = stp_get_be(class_port_info + STP_PMA_AT_CAPABILITIES, 2);

	if (!(capabilities & STP_PMA_HAS_EXTENDED))
		return capabilities & STP_PMA_HAS_EXTENDED_TRAFFIC ? 4 : 0;
	return stp_get_be(class_port_info + STP_PMA_AT_CAPABILITIES2, 4) &
			       STP_PMA_HAS_EXTENDED_ERRORS
		       ? ~0U
		       : 8;
}

static int take_all(struct session *session)
{
	int error = get(session, STP_PMA_CLASS_PORT_INFO);
	u32 extended = count_extended_fields(session->answer.mad);

	if (!error)
		error = take(session, STP_PMA_COUNTERS, ~0U);
	for (u32 index = STP_PMA_RCV_DETAILS; !error && index <= STP_PMA_XMIT_DETAILS; index++) {
		error = take(session, index, ~0U);
		if (error == -EOPNOTSUPP)
			error = 0;
	}
	return error ? error : take(session, STP_PMA_EXTENDED, extended);
}

bool read_peer(const struct source *source, struct readout *readout)
{
	struct session session = { .control = stp_control_start(&source->settings),
				   .answers = -1,
				   .peer = source->peer };
	char address[INET6_ADDRSTRLEN];
	struct entry *entry;
	int error;

	if (session.control < 0)
		return false;
	error = open_umad(&session, source);
	if (!error)
		error = take_all(&session);
	close(session.answers);
	close(session.control);

	format_address(&source->peer, address);
	if (error) {
		stp_complain("cannot read the counters of %s: %s", address,
			     error == -ETIMEDOUT ? "it does not answer" : strerror(-error));
		return false;
	}
	readout->scope = "port";
	entry = readout_add_entry(readout, json_pack("{ss}", "peer", address));
	for (int i = 0; i < STP_NUM_PORT_COUNTERS; i++) {
		if (session.is_known[i])
			entry_add(entry, &stp_port_counter_info[i], session.figures[i].value)
				->has_lost_counts = session.figures[i].has_lost_counts;
	}
	return true;
}
