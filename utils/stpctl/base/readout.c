// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "readout.h"

#include <stdlib.h>

#include "libstp/os/log.h"

static void *required(void *memory)
{
	if (!memory) {
		stp_complain("out of memory");
		exit(EXIT_FAILURE);
	}
	return memory;
}

struct entry *readout_add_entry(struct readout *readout, json_t *labels)
{
	readout->entries =
		required(reallocarray(readout->entries, readout->count + 1, sizeof(struct entry)));
	readout->entries[readout->count] = (struct entry){ .labels = required(labels) };
	return &readout->entries[readout->count++];
}

struct figure *entry_add(struct entry *entry, const struct stp_counter_info *info, u64 value)
{
	entry->figures =
		required(reallocarray(entry->figures, entry->count + 1, sizeof(struct figure)));
	entry->figures[entry->count] = (struct figure){ .info = info, .value = value };
	return &entry->figures[entry->count++];
}

/* Entries keep their order, so the search goes on from the last match. */
static const struct entry *find(const struct readout *readout, const json_t *labels, size_t *cursor)
{
	for (size_t tried = 0; tried < readout->count; tried++) {
		const struct entry *entry = &readout->entries[(*cursor)++ % readout->count];

		if (json_equal(entry->labels, labels))
			return entry;
	}
	return NULL;
}

void readout_add_rates(struct readout *readout, const struct readout *earlier)
{
	double seconds = (double)(readout->time - earlier->time) / STP_SEC;
	size_t cursor = 0;

	for (size_t i = 0; i < readout->count; i++) {
		struct entry *entry = &readout->entries[i];
		const struct entry *before = find(earlier, entry->labels, &cursor);

		entry->has_rates = before && before->count == entry->count && !readout->is_silent;
		for (size_t j = 0; entry->has_rates && j < entry->count; j++) {
			u64 value = entry->figures[j].value, old = before->figures[j].value;

			/* A peer's counter falls if somebody clears it. */
			entry->figures[j].rate =
				(double)(value >= old ? value - old : value) / seconds;
		}
	}
}

void readout_free(struct readout *readout)
{
	for (size_t i = 0; i < readout->count; i++) {
		json_decref(readout->entries[i].labels);
		free(readout->entries[i].figures);
	}
	free(readout->entries);
	*readout = (struct readout){ 0 };
}
