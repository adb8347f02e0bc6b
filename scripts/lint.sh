#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs the named checks, or all, on the tracked files.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"

# tracked GLOB...: names end in a NUL. A release archive has no repository, so all files count.
tracked() {
	local glob

	if [[ -e .git ]]; then
		git ls-files -z -- "$@"
		return
	fi
	for glob; do
		find . -path './build*' -prune -o -type f -path "./$glob" -print0
	done
}

check_format() {
	tracked '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
}

check_shell() {
	tracked '*.sh' '*.bash' run .ci/run | xargs -0 shellcheck && names_are_distinct
}

# The files of cases share one shell, in which a function would silently replace its namesake.
names_are_distinct() {
	! grep -hoE '^\w+\(\)' tests/blackbox/{lib,cases}/*.sh tests/vm/cases/*.sh | sort | uniq -d |
		sed 's/$/ is defined twice among the cases/' | grep .
}

check_python() {
	tracked '*.py' | xargs -0 flake8 --max-line-length 100 &&
		tracked '*.py' | xargs -0 mypy --strict --no-site-packages --ignore-missing-imports \
			--no-error-summary --cache-dir /dev/null
}

check_layers() {
	tracked '*.c' '*.h' | xargs -0 awk -f scripts/layers.awk scripts/layers.txt
}

check_tidy() {
	configure &&
		tracked '*.c' | grep -zvE '^(\./)?kernel/' |
		xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p "$STP_BUILD_DIR" 2>&1 |
		sed -E '/^[0-9]* ?warnings? generated\.$/d'
}

check_kernel() {
	scripts/check-kernel.sh build 6.1 && scripts/check-kernel.sh build 6.12 &&
		scripts/check-kernel.sh build newest
}

check_sparse() {
	scripts/check-kernel.sh sparse 6.12
}

check_checkpatch() {
	scripts/check-kernel.sh checkpatch
}

(($#)) || set -- format shell python layers tidy kernel sparse checkpatch
for check; do
	declare -F "check_$check" >/dev/null || die "there is no check called $check"
done

cd "$SOURCE_DIR"
install_packages git clang-format clang-tidy shellcheck flake8 mypy libelf1 patchelf sparse perl xz-utils
status=0
for check; do
	if "check_$check"; then
		echo "ok    $check"
	else
		echo "FAIL  $check"
		status=1
	fi
done
((status == 0))
