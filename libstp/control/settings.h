/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The settings that stp-run passes to a program through its environment. */
#ifndef STP_CONTROL_SETTINGS_H
#define STP_CONTROL_SETTINGS_H

#include <net/if.h>

#include "libstp/engine/abi/debug_config.h"

#define STP_MAX_NETDEVS 8

#define STP_USER_DEVICE_NAME   "stp0"
#define STP_USER_DEVICE_FORMAT "stp%u"
#define STP_DEVICE_NAME_SIZE   64

/* Not a setting: by this stp-run tells the preload which device of rdma_stp.ko it has chosen. */
#define STP_KERNEL_DEVICE_VARIABLE "STP_KERNEL_DEVICE"

/* stp-run gives it to root's commands, so that they keep root's device as another user. */
#define STP_GUEST_KEY_VARIABLE "STP_GUEST_KEY"

struct stp_guest_key {
	char digits[32 + 1]; /* hexadecimal, or empty */
};

/* No names means every interface. As rails they make a device each, numbered in this order. */
struct stp_netdevs {
	u32 count;
	char name[STP_MAX_NETDEVS][IF_NAMESIZE];
	u32 are_rails;
};

struct stp_settings {
	struct stp_netdevs netdevs; /* STP_NETDEV=IF[,IF...] and STP_RAILS=on|off */
	bool udp_only;		    /* STP_PATH=auto|udp */
	u16 udp_port;		    /* STP_PORT, 4791 by default */
	bool scheduled;		    /* STP_SCHEDULED=on|off, on by default */
	bool data_crc;		    /* STP_DATA_CRC=on|off, on by default */
	bool keep_counters;	    /* STP_KEEP_COUNTERS=on|off, on by default */
	bool strict;		    /* STP_STRICT=on|off, off by default */
	u32 threshold;		    /* STP_THRESHOLD=BYTES; zero leaves each path its default */
	struct stp_faults faults;   /* STP_FAULTS=NAME=VALUE[,...] */
	u32 receive_buffer;	    /* STP_RECEIVE_BUFFER=BYTES; zero leaves the default */
	struct stp_guest_key guest_key;
};

/* The number with which a name such as stp1 or umad2 ends. */
u32 stp_number_in(const char *name);

/* Leaves the interfaces of one device, if there are several devices. Returns whether it exists. */
bool stp_netdevs_narrow(struct stp_netdevs *netdevs, u32 number);

/* Returns 0, or -EINVAL after printing a message that names the bad variable and value. */
int stp_settings_read(struct stp_settings *settings);

/*
 * Takes the value of a command-line option in place of its variable's, here and in child
 * processes. Returns 0, or a negative errno after printing a message that names the option.
 */
int stp_settings_override(const char *variable, const char *option, const char *value);

#endif
