// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "libstp/os/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libstp/os/cancel.h"
#include "libstp/os/clock.h"
#include "libstp/os/hash.h"
#include "libstp/os/file_limit.h"

#define LINE_SIZE	1024
#define RECENT_MESSAGES 64
#define REPEAT_INTERVAL (10 * STP_SEC)

enum level {
	UNREAD,
	OFF,
	WARN,
	ALL
};

static enum level log_level(void)
{
	static enum level known;
	enum level level = __atomic_load_n(&known, __ATOMIC_RELAXED);

	if (level == UNREAD) {
		const char *text = secure_getenv("STP_LOG");

		level = OFF;
		if (text && !strcmp(text, "warn"))
			level = WARN;
		else if (text && !strcmp(text, "all"))
			level = ALL;
		__atomic_store_n(&known, level, __ATOMIC_RELAXED);
	}
	return level;
}

bool stp_log_explains(void)
{
	return log_level() != OFF;
}

void stp_complain(const char *format, ...)
{
	STP_NO_CANCEL;
	char line[LINE_SIZE] = "stp: ";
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

static bool is_power_of_ten(u64 number)
{
	while (number >= 10 && !(number % 10))
		number /= 10;
	return number == 1;
}

/*
 * Returns how often the message has come, or zero if it is not to be written this time. There is no
 * lock, as the caller may be a signal handler or a child: a race only upsets the count.
 */
static u64 count_repeat(const char *message)
{
	static struct {
		_Atomic u64 hash, count, written_at;
	} recent[RECENT_MESSAGES];
	static _Atomic u32 oldest;
	u64 hash = stp_hash_add(STP_EMPTY_HASH, message, strlen(message)), now = stp_now_coarse(),
	    count;
	u32 i = 0;

	while (i < RECENT_MESSAGES && recent[i].hash != hash)
		i++;
	if (i == RECENT_MESSAGES) {
		i = oldest++ % RECENT_MESSAGES;
		recent[i].count = 0;
		recent[i].hash = hash;
	}
	count = ++recent[i].count;
	if (!is_power_of_ten(count) && now < recent[i].written_at + REPEAT_INTERVAL)
		return 0;
	recent[i].written_at = now;
	return count;
}

void stp_warn(const char *format, ...)
{
	char message[LINE_SIZE];
	va_list arguments;
	int length;
	u64 count;

	if (!stp_log_explains())
		return;
	length = snprintf(message, sizeof(message), "%.64s[%d]: ", program_invocation_short_name,
			  getpid());
	va_start(arguments, format);
	(void)vsnprintf(message + length, sizeof(message) - length, format, arguments);
	va_end(arguments);
	count = log_level() == ALL ? 1 : count_repeat(message);
	if (count == 1)
		stp_complain("%s", message);
	else if (count)
		stp_complain("%s (%llu times so far)", message, (unsigned long long)count);
}
