# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# The cmocka programs, one case each.

cmocka_cases() {
	local program

	for program in "$STP_BUILD_DIR"/tests/test_*; do
		LIMIT=180 test_case "unit/${program##*/test_}" cmocka_program "${program##*/}"
	done
	PACE=slow LIMIT=180 test_case unit/sim_scale-full full_size_program test_sim_scale
}

cmocka_program() {
	(cd "$SOURCE_DIR" && "$STP_BUILD_DIR/tests/$1")
}

full_size_program() {
	STP_SIM_FULL=1 cmocka_program "$1"
}
