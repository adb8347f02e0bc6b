# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A sandbox is a set of fresh network, mount and PID namespaces. Its processes, links and
# temporary files all vanish with its first process.

# A prefix that runs a command as the first process of a new sandbox.
SANDBOX=(unshare --mount --pid --fork --kill-child --mount-proc)
# A guest has no network to protect, and rxe works only in its first namespace.
[[ -e /run/stp-guest ]] || SANDBOX+=(--net)
((EUID == 0)) || SANDBOX+=(--map-root-user)

SCRATCH_DIRS=(/tmp /var/tmp /dev/shm)
STAGE_DIR=/run/stage
WORK_DIR=/run/work

require_sandbox() {
	"${SANDBOX[@]}" true || die "cannot create namespaces: run as root, or allow user namespaces"
}

# Empties the scratch folders, but for the source and build trees if they lie there.
mount_private_scratch() {
	local dir source_fd build_fd

	exec {source_fd}<"$SOURCE_DIR" {build_fd}<"$STP_BUILD_DIR"
	for dir in "${SCRATCH_DIRS[@]}"; do
		mount -n -t tmpfs scratch "$dir"
	done
	remount_if_hidden "$source_fd" "$SOURCE_DIR"
	remount_if_hidden "$build_fd" "$STP_BUILD_DIR"
	exec {source_fd}<&- {build_fd}<&-
}

# remount_if_hidden DESCRIPTOR FOLDER
remount_if_hidden() {
	[[ ! $2 -ef /proc/self/fd/$1 ]] || return 0
	mkdir -p "$2"
	mount -n --no-canonicalize --rbind "/proc/self/fd/$1" "$2"
}

# Copies the programs to where any user can run them, and puts them on the PATH.
stage_programs() {
	local program

	mkdir -p "$STAGE_DIR/tools"
	cp -R "$STP_BUILD_DIR"/{bin,lib} "$STAGE_DIR"
	for program in "$STP_BUILD_DIR"/{tests,perf,examples}/*-*; do
		[[ ! -f $program ]] || cp "$program" "$STAGE_DIR/tools"
	done
	chmod -R a+rX "$STAGE_DIR"
	PATH=$STAGE_DIR/bin:$STAGE_DIR/tools:/usr/sbin:/usr/bin:/sbin:/bin
}

# The first process of a sandbox calls this before anything else.
furnish_sandbox() {
	(($$ == 1)) || die "$0 runs only as the first process of a sandbox"
	trap 'exit 143' TERM INT
	umask 022
	mount -n -t tmpfs -o mode=755 run /run
	mount_private_scratch
	stage_programs
	mkdir -m 777 "$WORK_DIR"
	cd "$WORK_DIR" || exit
	ip link set lo up
	export HOME=$WORK_DIR XDG_STATE_HOME=/var/tmp
	unset STP_KEEP_COUNTERS
	unset TMPDIR XDG_RUNTIME_DIR STP_{NETDEV,PATH,PORT,SCHEDULED,DATA_CRC,STRICT,THRESHOLD}
}
