// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Verbs that the device lacks. libibverbs would refuse them too, but without a word. */
#include "provider.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LACKS(name, feature)                                                                    \
	void *stp_##name(void)                                                                  \
	{                                                                                       \
		return stp_refuse(                                                              \
			NULL, REFUSAL(EOPNOTSUPP, "ibv_" #name, "the device has no " feature)); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

STP_LACKING_VERBS(LACKS)
