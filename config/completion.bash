# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Bash completion for the three programs. What it offers comes from their --help, which the
# helpers below find in $help.

_cuckooflow_read_help() {
	help=$("${words[0]/#\~/$HOME}" "$@" --help 2>/dev/null)
}

# The lines under the heading that starts with $1.
_cuckooflow_section() {
	sed -n "/^$1/,/^\$/{/^ /p}" <<<"$help"
}

# The first word of each entry there.
_cuckooflow_entries() {
	_cuckooflow_section "$1" | grep -o '^  [a-z]\+'
}

_cuckooflow_options() {
	sed -nE 's/^  (-[a-z], )?(--?[a-z-]+).*/\2/p' <<<"$help"
}

# What the value of option $1 is called, such as FILE or on|off. It fails if there is none.
_cuckooflow_value_of() {
	local pattern=$'(\n  (-., )?|\\[)'"${1//[^a-z-]/}"$'(, --[a-z-]+)? ([^] \n]+)'

	[[ $1 == -?* && $1 != -- && $help =~ $pattern ]] && value=${BASH_REMATCH[4]}
}

# Reads "$1 is a, b:N or c" as "a b: c".
_cuckooflow_kinds_of() {
	sed -nE "s/.* $1 is (.*)/\\1/; T; s/, another .*//; s/:[^ ]*/:/g; s/,| or / /g; p" <<<"$help"
}

_cuckooflow_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
	[[ ${COMPREPLY[0]-} != *[:/=] ]] || compopt -o nospace
	__ltrim_colon_completions "$cur"
}

_cuckooflow_offer_value() {
	local choices=${1%://*}

	case $1 in
	FILE | PATH | CAPTURE) _filedir ;;
	CELL...) _cuckooflow_offer {proto,src,sport,dst,dport,zone,in_port,tcp_flags,length,fragment}= ;;
	ACTION | PROTO) _cuckooflow_offer "$(_cuckooflow_kinds_of "$1")" ;;
	*'|'*://*) _cuckooflow_offer "${choices//|/:// }://" ;;
	*'|'*) choices=${choices//\/N/\/} && _cuckooflow_offer "${choices//|/ }" ;;
	esac
}

# Lists in $operands the words before the cursor that are neither options nor their values.
_cuckooflow_find_operands() {
	local at value

	operands=()
	for ((at = 1; at < cword; at++)); do
		if [[ ${words[at]} != -?* ]]; then
			operands+=("${words[at]}")
		elif [[ ${words[at]} != *=* ]] && _cuckooflow_value_of "${words[at]}"; then
			((++at))
		fi
	done
}

_cuckooflow_before_dashes() {
	local commands

	((cword > 1)) || commands="$(_cuckooflow_entries Commands) --help --version"
	_cuckooflow_offer "${commands-} -- $(help=$(_cuckooflow_section EAL) _cuckooflow_options)"
}

_cuckooflow() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split help value operands mode=

	_init_completion -s -n : || return
	if ((cword > 1)) && [[ ${words[1]} != -* ]]; then
		mode=${words[1]}
	elif [[ " ${words[*]:0:cword} " == *' -- '* ]]; then
		mode=--
	fi
	_cuckooflow_read_help ${mode:+"$mode"}
	_cuckooflow_find_operands
	if _cuckooflow_value_of "$prev"; then
		_cuckooflow_offer_value "$value"
	elif [[ ! $mode ]]; then
		_cuckooflow_before_dashes
	elif [[ $cur != -* && ${operands[0]-} == @(replay|diff) ]]; then
		_cuckooflow_offer_value CAPTURE
	elif [[ $cur != -* && ${operands[*]-} == explain ]]; then
		_cuckooflow_offer tcp udp sctp icmp
	else
		_cuckooflow_offer "$(_cuckooflow_options)"
	fi
}

_cuckooflow_ctl() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split help value operands usage

	_init_completion -s -n : || return
	_cuckooflow_read_help
	_cuckooflow_find_operands
	# The command's line of the help, such as: add PROTO ... ACTION --label TEXT
	read -ra usage < <(_cuckooflow_section Commands | sed -E 's/([^ ])  .*/\1/; s/[][]//g' |
		awk -v command="${operands[0]-}" '/^  [a-z]/ && $1 == command')
	if _cuckooflow_value_of "$prev"; then
		_cuckooflow_offer_value "$value"
	elif [[ $cur == -* ]]; then
		_cuckooflow_offer "$(_cuckooflow_options) ${usage[*]}"
	elif ((${#operands[@]} == 0)); then
		_cuckooflow_offer "$(_cuckooflow_entries Commands)"
	elif [[ ${usage[1]-} == *... ]]; then
		_cuckooflow_offer_value "${usage[1]}"
	else
		_cuckooflow_offer_value "${usage[${#operands[@]}]-}"
	fi
}

_cuckooflow_bench() {
	local cur prev words cword help operands

	_init_completion || return
	_cuckooflow_read_help
	_cuckooflow_find_operands
	if [[ $cur == -* ]]; then
		_cuckooflow_offer "$(_cuckooflow_options)"
	elif ((${#operands[@]} == 0)); then
		_cuckooflow_offer "$(_cuckooflow_entries Suites)"
	else
		_cuckooflow_offer "$(_cuckooflow_section "Parts of ${operands[0]//[^a-z]/} ")"
	fi
}

complete -F _cuckooflow cuckooflow
complete -F _cuckooflow_ctl cuckooflow-ctl
complete -F _cuckooflow_bench cuckooflow-bench
