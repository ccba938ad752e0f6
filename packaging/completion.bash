# shellcheck shell=bash
# shellcheck disable=SC2034 # bash-completion's functions use the variables of their callers
# Completion of hotmap for bash. It needs the bash-completion package.

# Sets `values` (what follows each option) and `operands` for a command, or `commands` for ''.
_hotmap_describe() {
	case $1 in
	# @COMMANDS@
	esac
}

_hotmap_words() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Completes the last item of a list with commas.
_hotmap_list() {
	local last=${cur##*,}
	mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$*" -- "$last")
}

_hotmap_cgroups() {
	local root=/sys/fs/cgroup
	[[ $cur != /* ]] || root=/
	compopt -o nospace
	mapfile -t COMPREPLY < <(cd "$root" && compgen -d -S / -- "$cur")
}

# _hotmap_value KIND [CHOICE...]
_hotmap_value() {
	local program=${words[0]}
	case $1 in
	file) _filedir ;;
	folder) _filedir -d ;;
	pid) _hotmap_list "$(cd /proc && echo [0-9]*)" ;;
	cgroup) _hotmap_cgroups ;;
	event) _hotmap_list "$("$program" list -f csv 2>/dev/null | sed -n '1!s/^\([[:alnum:]_./-]*\),.*/\1/p')" ;;
	choice) _hotmap_words "${@:2}" ;;
	choices) _hotmap_list "${@:2}" ;;
	esac
}

# Prints where the profiled command starts in COMP_WORDS, if the cursor is in it. There, bash has
# made a word of each = and : in an option's value.
_hotmap_command_start() {
	local i word
	for ((i = 2; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == -- ]] && ((i < COMP_CWORD)); then
			echo $((i + 1))
			return
		elif [[ $word == [=:] || ${values[${word:-.}]:-none} != none* && ${COMP_WORDS[i + 1]-} != = ]]; then
			((i++))
		elif [[ $word != -* ]] && ((i < COMP_CWORD || ${#word})); then
			echo "$i"
			return
		fi
	done
	return 1
}

_hotmap() {
	local cur prev words cword split start operands=none
	local -a commands value
	local -A values=()
	_init_completion -s || return

	if ((cword == 1)) || [[ ${words[1]} == help && $cword == 2 ]]; then
		_hotmap_describe ''
		((cword > 1)) || commands+=(help --help --version)
		_hotmap_words "${commands[@]}"
		return
	fi

	_hotmap_describe "${words[1]}"
	read -ra value <<<"${values[$prev]:-none}"
	if [[ $operands == command ]] && start=$(_hotmap_command_start); then
		_command_offset "$start"
	elif [[ ${value[0]} != none ]]; then
		_hotmap_value "${value[@]}"
	elif [[ $operands == file && $cur != -* ]]; then
		_filedir
	else
		_hotmap_words "${!values[@]}"
	fi
}

complete -F _hotmap hotmap
