/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef STP_RUN_ENVIRONMENT_H
#define STP_RUN_ENVIRONMENT_H

#include <stdbool.h>

/* Makes child programs load the preload and the provider. Prints why if it cannot. */
bool environment_add_device(void);

#endif
