// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdio.h>
#include <string.h>

#include "dv.h"
#include "libstp/os/log.h"

void stp_explain(int error, const char *call, const char *format, ...)
{
	char reason[STP_SENTENCE_SIZE];
	va_list arguments;

	errno = error;
	if (!stp_log_explains())
		return;
	va_start(arguments, format);
	(void)vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	stp_warn("%s fails with %s: %s", call, strerrorname_np(error), reason);
}

void stp_relay_explanations(struct ibv_context *context)
{
	struct stp_direct_explain next = {};

	if (!stp_log_explains())
		return;
	while (!DIRECT_COMMAND(context, explain, 0, &next) && *next.sentence)
		stp_warn("%s", next.sentence);
	if (next.missed)
		stp_warn("%u more failures were not explained, for want of room", next.missed);
}
