#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What an ordinary user does with the installed packages, on loopback alone.
set -euxo pipefail
cd ~

stpctl doctor

stp-run ib_write_bw -F -n 200 >/dev/null &
until [[ $(ss -Hltn 'sport = :18515') ]]; do sleep 0.1; done
stp-run ib_write_bw -F -n 200 127.0.0.1 | grep -E '^ 65536 +200 '
wait $!

stp-run rping -s -C 3 -V &
until stpctl status | grep LISTENER; do sleep 0.1; done
stp-run rping -c -a 127.0.0.1 -C 3 -V -v | grep 'rdma-ping-2'
wait $!

stp-run /usr/sbin/perfquery -x | grep -E '^PortRcvData:\.+[1-9]'

examples=/usr/share/doc/rdma-stp/examples
# shellcheck disable=SC2046 # the flags are separate words
cc -o query $examples/{query.c,lib/link.c} $(pkg-config --cflags --libs libstp librdmacm)
stp-run ./query | grep '^stp0: on the user host'

set +x
while stpctl status >/dev/null; do sleep 0.1; done
