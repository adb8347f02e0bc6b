# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the other files of the harness read these variables
# Loads the helpers and the case files, and keeps the list of cases.
# shellcheck source=../../../scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../scripts/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/sandbox.sh"
. "$SOURCE_DIR/scripts/lib/hosts.sh"
. "$SOURCE_DIR/scripts/lib/jobs.sh"
. "$SOURCE_DIR/scripts/lib/device.sh"
. "$SOURCE_DIR/scripts/lib/pairs.sh"
. "$SOURCE_DIR/scripts/lib/crowd.sh"
. "$SOURCE_DIR/tests/blackbox/lib/checks.sh"
. "$SOURCE_DIR/tests/blackbox/lib/cm.sh"
. "$SOURCE_DIR/tests/blackbox/lib/figures.sh"
. "$SOURCE_DIR/tests/blackbox/lib/links.sh"
. "$SOURCE_DIR/tests/blackbox/lib/mpi.sh"
. "$SOURCE_DIR/tests/blackbox/lib/paths.sh"
. "$SOURCE_DIR/tests/blackbox/lib/scenarios.sh"
. "$SOURCE_DIR/tests/blackbox/lib/taps.sh"

CASE_FILES=("$SOURCE_DIR"/tests/blackbox/cases/*.sh)
CASE_NAMES=()
DEFAULT_LIMIT=60
declare -A CASE_COMMAND CASE_LIMIT CASE_PACE

# test_case NAME FUNCTION [WORD...]: LIMIT in the environment gives it other than 60 seconds, and
# PACE=slow leaves it to test-full, unless a pattern asks for it.
test_case() {
	CASE_NAMES+=("$1")
	CASE_COMMAND[$1]=${*:2}
	CASE_LIMIT[$1]=${LIMIT:-$DEFAULT_LIMIT}
	CASE_PACE[$1]=${PACE:-quick}
}

# declare_cases_of FILE...: cases/NAME.sh declares its cases in the function NAME_cases.
declare_cases_of() {
	local file

	for file in "${@##*/}"; do
		"${file%.sh}_cases"
	done
}

declare_cases() {
	declare_cases_of "${CASE_FILES[@]}"
}

# Runs outside the sandbox once a case is over, and can still fail it.
check_aftermath() {
	true
}

for file in "${CASE_FILES[@]}"; do
	# shellcheck source=/dev/null
	. "$file"
done
if in_guest; then
	. "$SOURCE_DIR/tests/vm/harness.sh"
fi
