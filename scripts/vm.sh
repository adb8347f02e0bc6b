#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: vm.sh [--kernel 6.1|6.12|newest | --sanitize] [--no-debug] [--disk IMAGE] SCRIPT [ARGUMENT...]
# Runs the script as root in an emulated guest, and returns its status. The guest sees this
# machine's files, but what it writes stays in its own memory. It has no network.
# IMAGE becomes its /dev/vda, and IMAGE.pid names the emulator, for tests that cut the power.
# shellcheck source=lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$SOURCE_DIR/scripts/lib/setup.sh"
. "$SOURCE_DIR/scripts/lib/kernel.sh"

TIME_LIMIT=${STP_VM_SECONDS:-900}
BOOT_MODULES=(virtio_pci 9pnet_virtio 9p overlay)
# With norandmaps the emulator can reuse its translations of libraries, so programs start far sooner.
# A booting kernel patches much of its own code, and the emulator may let a second processor run a
# half-patched instruction. So the guest starts that one when it has booted.
KERNEL_OPTIONS=(maxcpus=1 console=ttyS0 loglevel=5 panic=-1 oops=panic reboot=t mitigations=off
	sysctl.kernel.hung_task_panic=1 cryptomgr.notests no_timer_check tsc=reliable norandmaps)
# The caches are those that a network or RDMA driver draws on.
DEBUG_OPTIONS=('slub_debug=FZP,kmalloc-*,skbuff*,stp*,UDP*,ip*_dst_cache,net_namespace' page_poison=1
	kfence.sample_interval=100 sysctl.kernel.hung_task_timeout_secs=60)

# make_initramfs IMAGE_FOLDER: busybox, and the modules that it takes to mount our files.
make_initramfs() {
	local root=$work/initramfs modules=("$1"/modules/*) module number=10

	mkdir -p "$root"/{bin,modules}
	cp /bin/busybox "$root/bin"
	cp "$SOURCE_DIR/scripts/lib/guest-init.sh" "$root/init"
	while read -r module; do
		xz --decompress --stdout --force "$module" >"$root/modules/$number.ko"
		number=$((number + 1))
	done < <(modprobe -C /dev/null -d "$1" -S "${modules[0]##*/}" --show-depends -a "${BOOT_MODULES[@]}" |
		sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++')
	(cd "$root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initrd"
}

# write_job IMAGE_FOLDER SCRIPT [ARGUMENT...]: settings that start with STP_ pass into the guest.
write_job() {
	local command=("$SOURCE_DIR/scripts/lib/guest-job.sh" "$1/modules"
		"$(module_dir "$series")/rdma_stp.ko" "${@:2}")

	{
		export -p | grep '^declare -x STP_'
		echo "cd ${PWD@Q} && exec ${command[*]@Q}"
	} >"$work/job/job.sh"
}

# The emulated string, CRC and carry-less instructions are slower than going without. RDRAND
# seeds the kernel's generator at boot. Seeding patches a branch that allocations take, so it
# must come before the second processor does.
boot() {
	timeout "$TIME_LIMIT" qemu-system-x86_64 -accel tcg,thread=multi -M q35,sata=off,smbus=off \
		-cpu Nehalem,-sse4.2,+rdrand -smp 2 -m "${STP_VM_MEBIBYTES:-1280}" \
		-nodefaults -display none -nic none -no-reboot \
		-kernel "$1/$kernel_file" -initrd "$work/initrd" \
		-append "${KERNEL_OPTIONS[*]} ${DEBUG_OPTIONS[*]} ${STP_VM_OPTIONS-}" \
		-serial "file:$work/console" "${disk[@]}" \
		-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
		-virtfs "local,path=${work//,/,,}/job,mount_tag=job,security_model=none" &
	guest=$!
	tail --pid "$guest" --sleep-interval 0.2 -n +1 -f "$work/job/output"
	wait "$guest" || true
	guest=
}

series=6.12 kernel_file=vmlinux disk=()
while [[ ${1-} == -* ]]; do
	case $1 in
	--kernel) series=${2:?--kernel takes 6.1, 6.12 or newest} && shift ;;
	--sanitize) series=sanitized ;;
	--disk) disk=(-drive "file=${2//,/,,},format=raw,if=virtio" -pidfile "$2.pid") && shift ;;
	--no-debug) DEBUG_OPTIONS=() ;;
	*) die "there is no option $1" ;;
	esac
	shift
done
[[ $series =~ ^(6\.1|6\.12|newest|sanitized)$ ]] || die "--kernel takes 6.1, 6.12 or newest, not '$series'"
[[ -f ${1-} ]] || die "usage: ./run vm [--kernel 6.1|6.12|newest | --sanitize] [--no-debug] SCRIPT [ARGUMENT...]"

install_packages "${GUEST_PACKAGES[@]}"
if [[ $series == sanitized ]]; then
	install_packages "${SANITIZED_PACKAGES[@]}"
	kernel_file=vmlinuz
	# mount(8) still has a loop device open for writing as it mounts it.
	KERNEL_OPTIONS+=(bdev_allow_write_mounted=1)
	DEBUG_OPTIONS=(kmemleak=on sysctl.kernel.hung_task_timeout_secs=120)
	STP_VM_MEBIBYTES=${STP_VM_MEBIBYTES:-3072}
fi
[[ ${STP_VM_BUILD-} == off ]] || build
prepare_guest "$series"
image=$KERNEL_DIR/$series-image

guest=
work=$(mktemp -d)
trap '[[ -z $guest ]] || kill "$guest"; rm -rf "$work"' EXIT
mkdir "$work/job"
: >"$work/job/output"
make_initramfs "$image"
write_job "$image" "$@"
boot "$image"

if [[ ! -s $work/job/status ]] || grep -qE "$KERNEL_COMPLAINTS" "$work/console"; then
	cp "$work/console" "$STP_BUILD_DIR/console-$series.log"
	grep -E -m 1 -B 5 -A 80 "$KERNEL_COMPLAINTS" "$work/console" >&2 || tail -n 40 "$work/console" >&2
	die "the guest's kernel complained or crashed, or $TIME_LIMIT seconds were not enough;" \
		"its log is $STP_BUILD_DIR/console-$series.log"
fi
exit "$(<"$work/job/status")"
