/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process's connections to stpd: one keeps its instance's tree in being, one takes calls. */
#ifndef STP_PRELOAD_CONNECTION_H
#define STP_PRELOAD_CONNECTION_H

#include "libstp/control/messages.h"
#include "libstp/os/fds.h"

#define TREE_PATH_SIZE sizeof(((struct stp_reply *)0)->tree)

/* How the path of a tree begins that is reached through a descriptor. */
#define TREE_BY_DESCRIPTOR "/proc/thread-self/fd/"

/* Copies out the tree's path, connecting or starting stpd if need be. Keeps errno. */
bool connection_tree(char tree[TREE_PATH_SIZE]);

/* Grows with each new tree. */
u32 connection_generation(void);

/* Copies out the settings with which the process first found the device. */
bool connection_settings(struct stp_settings *settings);

/* As stp_control_call(), for the program's interfaces. Fails with ENODEV if no stpd starts. */
int connection_call(struct stp_request *request, const struct stp_fds *send,
		    struct stp_reply *reply);

/* The same for a request that is answered with a descriptor, which it returns. */
int connection_fetch(struct stp_request *request, struct stp_reply *reply);

#endif
