# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Installing Debian packages, and building.

LIBRARY_PACKAGES=(libibverbs-dev libisal-dev libnl-3-dev libnl-route-3-dev libnl-genl-3-dev
	libjansson-dev libcmocka-dev libibmad-dev libibumad-dev librdmacm-dev libiscsi-dev nettle-dev)
BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config "${LIBRARY_PACKAGES[@]}")

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		command -v sudo >/dev/null || die "there is no sudo, so run this as root: $*"
		sudo "$@"
	fi
}

# install_packages [PACKAGE...]: installs what is missing of these and of the build's own.
install_packages() {
	local package missing=()

	if ! command -v dpkg-query >/dev/null; then
		echo "Not a Debian system: assuming the equivalents of ${BUILD_PACKAGES[*]} $*" >&2
		return
	fi
	for package in "${BUILD_PACKAGES[@]}" "$@"; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed* ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	echo "Installing ${missing[*]}" >&2
	as_root apt-get -qq update >&2 || echo "Going on with the package lists at hand" >&2
	quietly as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}"
}

# configure [CMAKE_OPTION...]
configure() {
	local generator=(-G Ninja)

	[[ ! -e $STP_BUILD_DIR/CMakeCache.txt ]] || generator=()
	in_turn cmake quietly cmake -S "$SOURCE_DIR" -B "$STP_BUILD_DIR" "${generator[@]}" \
		-DSTP_TESTS=ON -DSTP_WERROR=ON "$@"
}

# build [CMAKE_OPTION...]
build() {
	echo "Building in $STP_BUILD_DIR" >&2
	configure "$@"
	in_turn cmake quietly cmake --build "$STP_BUILD_DIR" --parallel "$(nproc)"
}
