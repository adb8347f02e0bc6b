# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# shellcheck shell=bash
# Completion for stp-run, stpctl and stpcp. Commands and options are read from their --help.

# _stp_offer WORDS
_stp_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

# _stp_option_or_value HELP: fails if the word is neither an option nor the value of one.
_stp_option_or_value() {
	local previous=${COMP_WORDS[COMP_CWORD - 1]} value

	value=$(_stp_value_of "$1" "$previous")
	if [[ $value == IF ]]; then
		_stp_offer "$(command ls /sys/class/net)"
	elif [[ $value == *'|'* ]]; then
		_stp_offer "${value//|/ }"
	elif [[ ! $value && ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_stp_offer "$(sed -n 's/^  \(--[a-z-]*\).*/\1/p' <<<"$1")"
	else
		[[ $value ]]
	fi
}

# _stp_value_of HELP OPTION: how the help names the option's value, if it takes one.
_stp_value_of() {
	awk -v option="$2" '/^  --[a-z-]+ ([A-Z]|[a-z]+\|)/ && $1 == option { print $2 }' <<<"$1"
}

_stp_run() {
	local help index=1

	help=$("$1" --help)
	while ((index < COMP_CWORD)) && [[ ${COMP_WORDS[index]} == -* ]]; do
		[[ ! $(_stp_value_of "$help" "${COMP_WORDS[index]}") ]] || ((index++))
		((index++))
	done
	((index >= COMP_CWORD)) && _stp_option_or_value "$help" && return
	if declare -F _command_offset >/dev/null; then
		_command_offset "$index"
	elif ((index == COMP_CWORD)); then
		mapfile -t COMPREPLY < <(compgen -c -- "$2" | sort -u)
	fi
}

_stpctl() {
	local help commands word

	help=$("$1" --help)
	commands=$(sed -n '/^Examples/q; s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if grep -qxF -- "$word" <<<"$commands"; then
			_stp_option_or_value "$("$1" "$word" --help)"
			return
		fi
	done
	_stp_option_or_value "$help" || _stp_offer "$commands"
}

_stpcp() {
	_stp_option_or_value "$("$1" --help)"
}

complete -o default -F _stp_run stp-run
complete -o default -F _stpctl stpctl
complete -o default -F _stpcp stpcp
