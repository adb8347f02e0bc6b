/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Nodes with random settings, on paths with random faults. */
#ifndef TESTS_SIM_LIB_PROFILE_H
#define TESTS_SIM_LIB_PROFILE_H

#include "node.h"

enum weather {
	CALM,
	FAULTY,
	STORMY,	 /* so lossy that only QPs that never give up get through */
	INDOORS, /* both nodes share a host: see shm.h */
};

struct sim_node *random_node(enum weather weather, bool ipv6);

#endif
