/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each subcommand takes the arguments from its own name on, and returns the exit status. */
#ifndef STPCTL_BASE_COMMANDS_H
#define STPCTL_BASE_COMMANDS_H

#define EXIT_NOT_RUNNING 3

int command_status(int argc, char **argv);
int command_counters(int argc, char **argv);
int command_trace(int argc, char **argv);
int command_capture(int argc, char **argv);
int command_fault(int argc, char **argv);
int command_bind(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_harvest(int argc, char **argv);
int command_lid(int argc, char **argv);
int command_remote_clear(int argc, char **argv);
int command_sysfs(int argc, char **argv);

#endif
