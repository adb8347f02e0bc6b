/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a trace says of one record, before it becomes text or JSON. */
#ifndef STPCTL_INSPECT_LINE_H
#define STPCTL_INSPECT_LINE_H

#include "feed.h"

enum field_form {
	FIELD_DECIMAL,
	FIELD_HEX, /* a string in JSON, whose numbers are too narrow for addresses */
	FIELD_WORD,
};

struct field {
	const char *name;
	enum field_form form;
	u64 number;
	const char *word;
};

struct line {
	const char *what;
	u32 num_fields;
	struct field fields[12];
};

void line_describe(struct line *line, const struct sighting *sighting);

#endif
