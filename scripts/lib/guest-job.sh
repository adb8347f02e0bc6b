#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# usage: guest-job.sh MODULES_FOLDER RDMA_STP_KO SCRIPT [ARGUMENT...]
# Installs STP in the guest's own memory, as a package would, and runs the script.
set -eu
shopt -s nullglob

# A rule stands in for depmod, which would take minutes under emulation.
install_module() {
	local needed name

	needed=$(modinfo --field depends "$1")
	mkdir -p /etc/modprobe.d
	cat >/etc/modprobe.d/rdma_stp.conf <<-END
		install rdma_stp modprobe -a ib_uverbs ${needed//,/ } && insmod ${1@Q} \$CMDLINE_OPTS
		remove rdma_stp rmmod rdma_stp
		alias rdma-link-stp rdma_stp
	END
	# Newer kernels' drivers no longer get their CRCs from these.
	for name in crc32_generic crc32c_generic; do
		grep -q "$name" /lib/modules/*/modules.dep || echo "install $name true"
	done >/etc/modprobe.d/crc.conf
}

install_programs() {
	[[ -d $STP_BUILD_DIR/lib ]] || return 0
	mkdir -p /opt/stp /etc/libibverbs.d
	cp -R "$STP_BUILD_DIR"/{bin,lib} /opt/stp
	chmod -R a+rX /opt/stp
	echo 'driver /opt/stp/lib/libstp' >/etc/libibverbs.d/stp.driver
}

mkdir -p /lib/modules
mount --bind "$1/" /lib/modules
cp "$2" /lib/modules/rdma_stp.ko
install_module /lib/modules/rdma_stp.ko
install_programs
PATH=/opt/stp/bin:$PATH
exec bash "${@:3}"
