/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The reader's end of a tap. Failures are a negative errno. */
#ifndef STPCTL_INSPECT_TRACE_READER_H
#define STPCTL_INSPECT_TRACE_READER_H

#include <errno.h>

#include "libstp/engine/extensions/debug/records.h"
#include "target.h"

struct trace_reader {
	/* The caller's. `size` is right, and no less than the struct's. */
	void (*take)(struct trace_reader *reader, const struct stp_record *record, u32 size);

	/* Takes the records written so far, oldest first. ENODEV once the device has gone. */
	int (*drain)(struct trace_reader *reader);
	void (*close)(struct trace_reader *reader);
	const struct target *target;
	void *state;
	u32 lost;
};

int trace_reader_open_user(struct trace_reader *reader, const struct target *target,
			   const struct stp_tap_spec *spec);
int trace_reader_open_kernel(struct trace_reader *reader, const struct target *target,
			     const struct stp_tap_spec *spec);

#endif
