# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the harness reads SCENARIO_PROGRAM
# The direct verbs as a library: its header, symbols and manual, and the calls on the device.

DV_HEADER=$SOURCE_DIR/providers/stp/stpdv.h
DV_MANUAL=$SOURCE_DIR/providers/stp/man

direct_cases() {
	test_case direct/device dv_suite device local
	test_case direct/header header_stands_alone
	test_case direct/manual manual_is_complete
}

# dv_suite SUITE PATH: as whole_suite, for the scenarios of dv-test.
dv_suite() {
	SCENARIO_PROGRAM=dv-test
	whole_suite "$@"
}

# A C++ program, built as the documentation says, finds the device.
header_stands_alone() {
	local flags=(-Wall -Wextra -Werror "-I$STP_BUILD_DIR/include")

	echo '#include <infiniband/stpdv.h>
	struct ibv_device **list;
	int main(void) { return !stpdv_is_supported(*(list = ibv_get_device_list(NULL))); }' >alone.c
	cc -std=c99 "${flags[@]}" -fsyntax-only alone.c
	c++ -std=c++11 "${flags[@]}" ${STP_SANITIZE:+"-fsanitize=$STP_SANITIZE"} -x c++ alone.c \
		-o alone "-L$STAGE_DIR/lib" "-Wl,-rpath,$STAGE_DIR/lib" -lstp -libverbs
	use_path local
	with_device "$SERVER" ./alone
	with_device "$SERVER" example-query >query.log
	expect_line query.log '^stp0: on the user host$'
}

# The names in the NAME section of each page. A further name for a page is a symbolic link.
documented_functions() {
	find "$DV_MANUAL" -type f -name "*.3" -exec sed -sn "/^\.SH NAME/,/\\\\-/p" {} + |
		grep -oE "stpdv_\w+" | sort
}

manual_is_complete() {
	local name page

	nm -D --defined-only "$STAGE_DIR/lib/libstp.so" | awk '$2 != "A" { print $3 }' >symbols
	expect "the count of symbols with no version" "$(grep -cv '@STP_' symbols)" -eq 0
	cut -d @ -f 1 symbols | sort >exported
	expect_line exported '^stpdv_query_device$'
	grep -oE '\bstpdv_\w+\(' "$DV_HEADER" | tr -d '(' | grep -vx stpdv | sort -u | diff exported -
	documented_functions | diff exported -
	while read -r name; do
		[[ -e $DV_MANUAL/$name.3 ]] || die "man $name would find nothing"
		expect_line "$DV_MANUAL/stpdv.7" "^\.BR $name \(3\)"
	done <exported
	for page in "$DV_MANUAL"/*; do
		expect "what groff says of $page" "$(groff -t -man -ww -z "$page" 2>&1)" = ''
	done
}
