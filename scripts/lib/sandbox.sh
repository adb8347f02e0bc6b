# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# A sandbox is a set of fresh network, mount and PID namespaces. Its processes, links and
# temporary files all vanish with its first process.

# A prefix that runs a command as the first process of a new sandbox.
SANDBOX=(unshare --mount --pid --fork --kill-child --mount-proc)
# A guest has no network to protect, and rxe works only in its first namespace.
in_guest || SANDBOX+=(--net)
((EUID == 0)) || SANDBOX+=(--map-root-user)
# The trust cases need a second user, which only a range in /etc/subuid can supply.
((EUID == 0)) || ! unshare --map-root-user --map-auto true 2>/dev/null || SANDBOX+=(--map-auto)

SCRATCH_DIRS=(/tmp /var/tmp /dev/shm)
STAGE_DIR=/run/stage
# There they are installed for everybody, and an emulator is quicker with code that it has seen.
! in_guest || STAGE_DIR=/opt/stp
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
	local program tools=()

	PATH=$STAGE_DIR/bin:$STAGE_DIR/tools:/usr/sbin:/usr/bin:/sbin:/bin
	[[ ! -d $STAGE_DIR/tools ]] || return 0
	for program in "$STP_BUILD_DIR"/{tests,perf,examples}/*-*; do
		[[ ! -f $program ]] || tools+=("$program")
	done
	mkdir -p "$STAGE_DIR/tools"
	[[ -d $STAGE_DIR/bin ]] || cp -R "$STP_BUILD_DIR"/{bin,lib} "$STAGE_DIR"
	cp "${tools[@]}" "$STAGE_DIR/tools"
	chmod -R a+rX "$STAGE_DIR"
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
	unset TMPDIR XDG_RUNTIME_DIR STP_{FAULTS,LOG,NETDEV,PATH,PORT,SCHEDULED,DATA_CRC,STRICT,THRESHOLD}
	unset STP_RECEIVE_BUFFER
}
