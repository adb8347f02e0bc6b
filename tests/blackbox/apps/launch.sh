#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: launch.sh ADDRESS COMMAND...
# Stands in for ssh between the hosts of a sandbox, each of which reads a pipe.
address=$1
shift
printf '%s\n' "$*" >"$address.commands"
