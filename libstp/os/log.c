// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/os/cancel.h"
#include "libstp/os/file_limit.h"

bool stp_log_explains(void)
{
	static enum {
		UNREAD,
		OFF,
		WARN
	} known;
	int level = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (level == UNREAD) {
		const char *text = secure_getenv("STP_LOG");

		level = text && !strcmp(text, "warn") ? WARN : OFF;
		__atomic_store_n(&known, level, __ATOMIC_RELAXED);
	}
	return level == WARN;
}

void stp_complain(const char *format, ...)
{
	STP_NO_CANCEL;
	char line[1024] = "stp: ";
	size_t length = strlen(line);
	int saved_errno = errno;
	struct stp_muted_signals muted;
	va_list arguments;
	ssize_t written;

	va_start(arguments, format);
	(void)vsnprintf(line + length, sizeof(line) - length, format, arguments);
	va_end(arguments);

	length = strlen(line);
	line[length++] = '\n';
	stp_write_signals_mute(&muted);
	written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, line, length));
	stp_write_signals_unmute(&muted, written < 0 ? errno : 0);
	errno = saved_errno;
}
