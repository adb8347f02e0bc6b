#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Runs inside the fresh root of ./run package-test: installs the packages, uses them, removes them.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive LC_ALL=C

apt_get() {
	echo "apt-get $*"
	apt-get -y -qq --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/tmp/apt.log 2>&1 ||
		{ cat /tmp/apt.log; return 1; }
}

# All but what apt, DKMS and depmod keep for themselves, and the user's home.
list_files() {
	find / -xdev | grep -vE -e '^/(tmp|home|var/(cache|log|lib/apt))/' \
		-e '^/var/lib/dkms/mok\.' -e '^/usr/lib/modules/[^/]+/modules\.' | sort
}

architecture=$(dpkg --print-architecture)
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/throw-away
# The headers bring a kernel, which nothing will boot.
dpkg-divert --quiet --no-rename /usr/sbin/update-initramfs
ln -s /bin/true /usr/sbin/update-initramfs
useradd --create-home user
apt_get update
apt_get install iproute2 perftest rdmacm-utils infiniband-diags
apt_get install dkms "linux-headers-$architecture" "linux-headers-6.12-$architecture"
apt_get install gcc libc6-dev pkgconf librdmacm-dev
list_files >/tmp/before

apt_get install /trial/*.deb
unshare --net sh -c 'ip link set lo up && exec runuser -u user -- timeout 120 /trial/as-user.sh'
dkms status
for headers in /lib/modules/6.{1,12}.*/build; do
	modinfo --field vermagic "${headers%/build}"/updates/dkms/rdma_stp.ko*
done

apt_get remove --autoremove rdma-stp rdma-stp-dev rdma-stp-dkms
list_files | diff /tmp/before -
