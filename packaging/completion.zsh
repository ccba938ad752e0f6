#compdef hotmap
# Completion of hotmap for zsh.

# Sets `specs` to the arguments of _arguments for a command, or to the commands for ''.
_hotmap_describe() {
	case $1 in
	# @COMMANDS@
	esac
}

_hotmap_events() {
	local -a lines=(${(f)"$(_call_program events ${(q)program} list -f csv 2>/dev/null)"})
	_sequence compadd - ${${lines[2,-1]:#\"*}%%,*}
}

local program=$words[1]
local -a specs

if ((CURRENT == 2)) || [[ $words[2] == help && $CURRENT == 3 ]]; then
	_hotmap_describe ''
	((CURRENT > 2)) || specs+=("help:show a command's options and examples")
	_describe -t commands 'hotmap command' specs
else
	_hotmap_describe $words[2]
	shift words
	((CURRENT--))
	_arguments -s -S : $specs
fi
