/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario is one function that both processes run. Its suite says where the harness runs it. */
#ifndef VERBS_SCENARIO_H
#define VERBS_SCENARIO_H

#include "lib/check.h"
#include "lib/lane.h"
#include "lib/pattern.h"
#include "lib/transfer.h"

struct scenario {
	const char *suite;
	const char *name;
	void (*run)(struct endpoint *self);
	struct scenario *next;
};

void scenario_register(struct scenario *scenario);

/* Followed by the function's body, in which `self` is this process's endpoint. */
#define SCENARIO(suite, name)                                                       \
	static void run_##name(struct endpoint *self);                              \
	__attribute__((constructor)) static void register_##name(void)              \
	{                                                                           \
		static struct scenario entry = { #suite, #name, run_##name, NULL }; \
                                                                                    \
		scenario_register(&entry);                                          \
	}                                                                           \
	static void run_##name(struct endpoint *self)

#endif
