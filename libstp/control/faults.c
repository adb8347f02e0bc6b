// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* It runs in other people's processes, so numbers are read and written with no regard to locale. */
#include "libstp/control/faults.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PERCENT (STP_ALWAYS / 100)

struct unit {
	const char *suffix;
	u64 size; /* a power of ten */
};

/* Largest first. */
static const struct unit percents[] = { { "%", PERCENT }, {} };
static const struct unit times[] = { { "s", STP_SEC }, { "ms", STP_MSEC }, { "us", STP_USEC }, {} };
static const struct unit counts[] = { { "", 1 }, {} };

static const struct fault {
	const char *name;
	size_t offset;
	const struct unit *units;
} kinds[] = {
	{ "loss", offsetof(struct stp_faults, loss), percents },
	{ "duplicate", offsetof(struct stp_faults, duplication), percents },
	{ "reorder", offsetof(struct stp_faults, reordering), percents },
	{ "corrupt", offsetof(struct stp_faults, corruption), percents },
	{ "delay", offsetof(struct stp_faults, delay), times },
	{ "qp-error-after", offsetof(struct stp_faults, error_after), counts },
	{ "seed", offsetof(struct stp_faults, seed), counts },
};

static bool scale(const char *digits, size_t length, u64 size, u64 *value)
{
	bool has_point = false;

	*value = 0;
	for (size_t i = 0; i < length; i++) {
		if (digits[i] == '.' && !has_point && length > 1) {
			has_point = true;
			continue;
		}
		size /= has_point ? 10 : 1;
		if (digits[i] == '.' || !size || __builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, digits[i] - '0', value))
			return false;
	}
	return length && !__builtin_mul_overflow(*value, size, value);
}

/* Reads a decimal number and its unit, which together take up `length` characters. */
static bool parse_amount(const char *text, size_t length, const struct unit *units, u64 *value)
{
	size_t digits = stp_min(strspn(text, "0123456789."), length);

	*value = 0;
	if (length == 1 && *text == '0')
		return true;
	for (; units->suffix; units++)
		if (strlen(units->suffix) == length - digits &&
		    !strncmp(units->suffix, text + digits, length - digits))
			return scale(text, digits, units->size, value);
	return false;
}

static bool parse_time(const char *text, size_t length, u64 *value)
{
	return parse_amount(text, length, times, value) && *value <= STP_MAX_FAULT_TIME;
}

static const char *parse_outage(struct stp_faults *faults, const char *text)
{
	size_t length = strcspn(text, "+");
	const char *rest = text + length;

	faults->outage_length = STP_NEVER;
	if (parse_time(text, length, &faults->outage_start) &&
	    (!*rest || parse_time(rest + 1, strlen(rest + 1), &faults->outage_length)))
		return NULL;
	return "START or START+LENGTH, such as 2s+300ms";
}

static const char *parse_kind(void *field, const struct unit *units, const char *text)
{
	u64 value;

	if (units == times)
		return parse_time(text, strlen(text), field) ? NULL
							     : "up to 86400s, in s, ms or us";
	if (units == counts)
		return parse_amount(text, strlen(text), counts, field) ? NULL : "a whole number";
	if (!parse_amount(text, strlen(text), percents, &value) || value > STP_ALWAYS)
		return "from 0.0001% to 100%";
	*(u32 *)field = value;
	return NULL;
}

const char *stp_fault_parse(struct stp_faults *faults, const char *name, const char *value)
{
	if (!strcmp(name, "outage"))
		return parse_outage(faults, value);
	for (size_t i = 0; i < STP_ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i].name, name))
			return parse_kind((u8 *)faults + kinds[i].offset, kinds[i].units, value);
	return "the name of a fault";
}

bool stp_faults_parse(struct stp_faults *faults, const char *text)
{
	char copy[STP_FAULTS_TEXT_SIZE], *rest = copy;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return false;
	while (rest) {
		char *value = strsep(&rest, ",");
		const char *name = strsep(&value, "=");

		if (!value || stp_fault_parse(faults, name, value))
			return false;
	}
	return true;
}

static void add_amount(char *text, const char *before, u64 value, const struct unit *unit)
{
	char *end = text + strlen(text);
	u64 rest;

	while (unit[1].suffix && value < unit->size)
		unit++;
	end += sprintf(end, "%s%" PRIu64, before, value / unit->size);
	rest = value % unit->size;
	if (rest)
		*end++ = '.';
	for (u64 place = unit->size / 10; rest; rest %= place, place /= 10)
		*end++ = (char)('0' + rest / place);
	(void)sprintf(end, "%s", unit->suffix);
}

static void add_name(char *text, const char *name)
{
	(void)sprintf(text + strlen(text), "%s%s", *text ? "," : "", name);
}

void stp_faults_format(const struct stp_faults *faults, char text[STP_FAULTS_TEXT_SIZE])
{
	*text = '\0';
	if (faults->outage_length) {
		add_name(text, "outage");
		add_amount(text, "=", faults->outage_start, times);
	}
	if (faults->outage_length && faults->outage_length != STP_NEVER)
		add_amount(text, "+", faults->outage_length, times);
	for (size_t i = 0; i < STP_ARRAY_SIZE(kinds); i++) {
		const void *field = (const u8 *)faults + kinds[i].offset;
		u64 value = kinds[i].units == percents ? *(const u32 *)field : *(const u64 *)field;

		if (value) {
			add_name(text, kinds[i].name);
			add_amount(text, "=", value, kinds[i].units);
		}
	}
}
