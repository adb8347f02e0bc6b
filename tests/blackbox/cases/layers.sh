# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The check of ./run lint that includes between folders point one way.

layers_cases() {
	test_case layers/includes planted_includes
	test_case layers/table planted_folders
}

# plant_source FILE [INCLUDE]
plant_source() {
	mkdir -p "${1%/*}"
	echo "${2:+#include $2}" >"$1"
}

check_layers() {
	awk -f "$SOURCE_DIR/scripts/layers.awk" layers.txt "$@"
}

# expect_wrong_layer FILE PATTERN
expect_wrong_layer() {
	local status=0

	check_layers "$1" 2>layers.out || status=$?
	expect "the status for $1" "$status" -eq 1
	expect_line layers.out "$2"
}

planted_includes() {
	local include

	cp "$SOURCE_DIR/scripts/layers.txt" .
	plant_source libstp/os/low.h
	plant_source libstp/control/high.h '"libstp/os/low.h"'
	plant_source utils/stpd/main.c '"libstp/control/high.h"'
	check_layers libstp/control/high.h utils/stpd/main.c

	for include in '"libstp/control/high.h"' '"../control/high.h"' '<libstp/control/high.h>'; do
		plant_source libstp/os/low.c "$include"
		expect_wrong_layer libstp/os/low.c \
			'^libstp/os/low.c:1: libstp/os may not include libstp/control/high.h'
	done
	plant_source kernel/verbs/high.h
	plant_source kernel/base/low.c '"verbs/high.h"'
	expect_wrong_layer kernel/base/low.c 'kernel/base may not include kernel/verbs/high.h'
}

planted_folders() {
	cp "$SOURCE_DIR/scripts/layers.txt" .
	plant_source libstp/new/file.c
	expect_wrong_layer libstp/new/file.c 'the folder libstp/new is not in layers.txt'
	echo 'libstp/new: libstp/os' >>layers.txt
	check_layers libstp/new/file.c
	printf '%s\n' 'first: second' 'second: first' >>layers.txt
	expect_wrong_layer libstp/new/file.c 'second is not on an earlier line'
}
