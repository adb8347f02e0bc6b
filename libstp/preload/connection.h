/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The process's connection to stpd, which keeps the tree of its view in being. */
#ifndef STP_PRELOAD_CONNECTION_H
#define STP_PRELOAD_CONNECTION_H

#include "libstp/control/messages.h"

#define TREE_PATH_SIZE sizeof(((struct stp_reply *)0)->tree)

/* Copies out the tree's path, connecting or starting stpd if need be. Keeps errno. */
bool connection_tree(char tree[TREE_PATH_SIZE]);

#endif
