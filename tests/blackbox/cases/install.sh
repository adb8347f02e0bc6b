# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # the inner shells expand their own arguments
# An installed STP, and the manners of its programs.

install_cases() {
	test_case install/moved-prefix moved_prefix
	test_case install/system system_install
	test_case install/help help_and_manuals
	test_case install/bad-usage bad_usage
	test_case install/completion completion
}

# install_into PREFIX. CMake leaves a manifest in the build folder, so it gets a throw-away one.
install_into() {
	touch manifest "$STP_BUILD_DIR/install_manifest.txt"
	mount --bind manifest "$STP_BUILD_DIR/install_manifest.txt"
	cmake --install "$STP_BUILD_DIR" --prefix "$1" >install.out
}

moved_prefix() {
	local prefix="$PWD/moved to/another place" flags folder

	prepare_path local
	install_into "$PWD/first prefix"
	expect "the count of files outside the prefix" "$(grep -cv "^$PWD/first prefix/" manifest)" -eq 0
	mkdir "moved to"
	mv "first prefix" "$prefix"
	for folder in "$STAGE_DIR"/{bin,lib} "$STP_BUILD_DIR" "$SOURCE_DIR"; do
		mount -t tmpfs nothing "$folder"
	done
	PATH=$prefix/bin:$PATH
	hash -r

	on alone stpctl doctor
	start server on alone stp-run ibv_rc_pingpong --chk -n 10
	await server is_listening alone tcp 18515
	on alone stp-run ibv_rc_pingpong --chk -n 10 127.0.0.1
	finish server

	mkdir -m 777 incoming
	export STPCP_TOKEN=the-token-of-a-test
	start listener on alone stpcp --once --listen 127.0.0.1 incoming
	await listener device_status alone '.listeners[0]'
	on alone stpcp "$prefix/bin/stpd" 127.0.0.1
	finish listener
	cmp "$prefix/bin/stpd" incoming/stpd

	folder=$(dirname "$(find "$prefix" -name libstp.so)")
	flags=$(PKG_CONFIG_PATH=$folder/pkgconfig pkg-config --cflags --libs libstp librdmacm)
	eval "cc -o query \"\$prefix\"/share/doc/stp/examples/{query.c,lib/link.c} $flags"
	on alone env "LD_LIBRARY_PATH=$folder" stp-run ./query >query.out
	expect_line query.out '^stp0: on the user host$'
}

system_install() {
	local stem

	DESTDIR=$PWD/root install_into /usr/local
	read -r _ stem <root/etc/libibverbs.d/stp.driver
	[[ -f root$stem-rdmav34.so ]] || die "stp.driver names $stem, which is not installed"
	expect_line root/usr/local/lib/systemd/system/stp-harvest@.service \
		'^ExecStart="/usr/local/bin/stpctl" harvest %i$'
	expect_line "$(find root -name libstp.pc)" '^prefix=/usr/local$'
	diff <(sort manifest) <(find root ! -type d -printf '/%P\n' | sort)
}

# Each installed program, and each command of stpctl.
list_commands() {
	ls prefix/bin
	stpctl --help | sed -n '/^Examples/q; s/^  \([a-z][a-z-]*\) .*/stpctl \1/p'
}

help_and_manuals() {
	local program command word pages

	install_into "$PWD/prefix"
	while read -r program command; do
		"$program" ${command:+"$command"} --help >summary
		expect_line summary "^Usage: $program${command:+ $command} "
		expect_line summary '^Examples?:$'
		"$program" ${command:+"$command"} --version >version
		expect_line version "^$program [0-9]+\.[0-9]+\.[0-9]+$"

		pages=prefix/share/man/man1/$program.1
		expect "what groff says of $pages" "$(groff -man -ww -z "$pages" 2>&1)" = ''
		sed 's/\\-/-/g' "$pages" >manual
		[[ ! $command ]] || expect_line manual "^\.SS $command( |$)"
		while read -r word; do
			[[ $word =~ ^--(help|version)$ ]] || grep -qE -- "$word([^a-z-]|$)" manual ||
				die "$pages lacks $word"
		done < <(sed -n 's/^  \(--[a-z-]*\).*/\1/p' summary)
	done < <(list_commands)
}

# refuses WORD COMMAND...: with the status for bad usage, and one message that names the word.
refuses() {
	local status=0

	"${@:2}" >output 2>message </dev/null || status=$?
	expect "the status of ${*:2}" "$status" -eq 2
	expect "its output" "$(<output)" = ''
	expect "the count of its messages" "$(wc -l <message)" -eq 1
	expect_line message "'$1'"
}

bad_usage() {
	local program command

	install_into "$PWD/prefix"
	while read -r program command; do
		refuses --jsno "$program" ${command:+"$command"} --jsno
	done < <(list_commands)
	refuses stauts stpctl stauts
	refuses --port stpd --port
	refuses 99999 stpd --port 99999
	refuses eht0 stp-run --netdev eht0 true
	refuses tcp stp-run --path tcp true
	refuses lots stp-run --loss lots true
	refuses loud env STP_LOG=loud stp-run true
	refuses 192.0.2.256 stpctl lid 192.0.2.256
	refuses 192.0.2 stpctl counters --peer 192.0.2
	refuses 7:x stpctl harvest 7:x
	refuses 192.0.2.1:x stpcp file 192.0.2.1:x
}

# completes WORDS EXPECTED: the last word is the one being typed.
completes() {
	local offered

	offered=$(bash -c '. "$1"; read -ra COMP_WORDS <<<"$2"; [[ $2 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		"_${COMP_WORDS[0]/-/_}" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}"
		echo "${COMPREPLY[*]}"' - "$SOURCE_DIR/packaging/completion.bash" "$1")
	expect "what follows '$1'" "$offered" = "$2"
}

completion() {
	completes 'stpctl do' doctor
	completes 'stpctl counters --w' --watch
	completes 'stpctl --port 5 counters --by ' 'process qp'
	completes 'stp-run --path u' udp
	completes 'stp-run --netdev lo' lo
	completes 'stp-run --path udp --strict ibv_devin' ibv_devinfo
	completes 'stp-run ls --st' ''
	completes 'stpcp --li' --listen
}
