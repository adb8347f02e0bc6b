# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034 # the callers of mpirun read the options
# Open MPI on the hosts of a sandbox, with apps/launch.sh in place of ssh.

MPI_OPTIONS=(--bind-to none --mca mpi_yield_when_idle 1
	--mca plm_rsh_agent "$WORK_DIR/launch.sh" --mca plm_rsh_no_tree_spawn 1)
MPI_OVER_STP=(--mca btl self --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any
	-x "UCX_TLS=rc_verbs,ud_verbs" -x UCX_NET_DEVICES=stp0:1)

# Each host runs the first command that is written to a pipe named for its address.
start_launcher() {
	mkfifo -m 666 "${IPV4_OF[$1]}.commands"
	# shellcheck disable=SC2016 # the inner shell expands them
	start "launcher-$1" as_admin_on "$1" unshare --uts sh -c 'hostname "$0" && exec "$@"' "$1" \
		"${UNPRIVILEGED[@]}" sh "${IPV4_OF[$1]}.commands"
}
