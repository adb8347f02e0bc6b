# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Other releases of rdma-core, as conda-forge and Debian build them, unpacked under the build folder.

RDMA_CORE_DIR=$STP_BUILD_DIR/rdma-core
# Between them they have every provider ABI since Debian 12's, and every change within one.
declare -A RDMA_CORE_BUILDS=(
	[53.0]='he02047a_0 177c7cb2888631d129520b9eea56d3b9e4a1256fcbb562ac0e3253d0399310b9'
	[57.0]='h5888daf_0 fbb4599ba969c49d2280c84af196c514c49a3ad1529c693f4b6ac6c705998ec8'
	[61.0]='h192683f_0 8e0b7962cf8bec9a016cd91a6c6dc1f9ebc8e7e316b1d572f7b9047d0de54717'
	[63.1]='h192683f_0 93e53eeaf6e7b8d2c349cd52005720aaceb47e7ead0a741290567b2907e3a42d'
	[64.0]='h192683f_0 045de351e6f816f774cc6d04f935a527ffe7e0a46d71b9c058f147a2b70b740e'
	[65.0]='h7b4f2e6_0 2da73957fc57eb46efc0d42bb8d73fa3bf36ea98c02a31ce17de06a40d2a1884'
)

# fetch_rdma_core RELEASE
fetch_rdma_core() {
	local root=$RDMA_CORE_DIR/$1 archive=$RDMA_CORE_DIR/$1.conda build sum

	[[ ! -d $root ]] || return 0
	read -r build sum <<<"${RDMA_CORE_BUILDS[$1]}"
	mkdir -p "$root.part"
	curl --fail --silent --show-error --location --retry 3 --output "$archive" \
		"https://conda.anaconda.org/conda-forge/linux-64/rdma-core-$1-$build.conda"
	[[ $(sha256sum <"$archive") == "$sum "* ]] || die "$archive has the wrong checksum"
	unzip -p "$archive" 'pkg-*.tar.zst' | tar --extract --zstd --no-same-owner -C "$root.part"
	mv "$root.part" "$root"
	rm "$archive"
}

# Debian's next release has the newest Python tests, and the Python and C library that they need.
NEWEST_SUITE=forky
NEWEST_PYVERBS_DIR=$RDMA_CORE_DIR/$NEWEST_SUITE

unpack_pyverbs() {
	local root=$NEWEST_PYVERBS_DIR.part packages

	update_private_lists
	mapfile -t packages < <(apt_privately apt-get --simulate --no-install-recommends install python3-pyverbs |
		awk '$1 == "Inst" && $2 ~ /^(lib|zlib|python|ibverbs|rdma-core)/ { print $2 }')
	((${#packages[@]})) || die "apt cannot install python3-pyverbs from $NEWEST_SUITE"
	rm -rf "$root"
	unpack_packages "$root" "${packages[@]}"
	mv "$root" "$NEWEST_PYVERBS_DIR"
}

fetch_newest_pyverbs() {
	[[ -d $NEWEST_PYVERBS_DIR ]] || with_suites "$NEWEST_SUITE" unpack_pyverbs
}
