/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One line of text for a person, put together piece by piece. What does not fit is cut off. */
#ifndef STP_ENGINE_VERBS_SENTENCE_H
#define STP_ENGINE_VERBS_SENTENCE_H

#include "libstp/engine/abi/abi.h"

#ifndef __KERNEL__
#include <stdarg.h>
#endif

/* For %llu and %llx, since a process and the kernel disagree on the type of u64. */
#define STP_LLU(value) ((unsigned long long)(value))

/* The host's vsnprintf(). */
typedef int (*stp_formatter)(char *text, size_t size, const char *format, va_list arguments);

struct stp_sentence {
	stp_formatter format;
	u32 length;
	char text[STP_SENTENCE_SIZE];
};

void stp_say(struct stp_sentence *sentence, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void stp_say_gid(struct stp_sentence *sentence, const struct stp_gid *gid);

/* These use the names of verbs. */
void stp_say_access(struct stp_sentence *sentence, u32 access);
void stp_say_attributes(struct stp_sentence *sentence, u32 mask);
const char *stp_name_of_state(u32 state);
const char *stp_name_of_type(u32 type);
const char *stp_name_of_status(u32 status);
const char *stp_name_of_work(u32 opcode);

#endif
