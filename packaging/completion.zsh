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

local program=$words[1] dashes=${words[(ie)--]}
local -a specs
_hotmap_describe $words[2]

if ((CURRENT == 2)) || [[ $words[2] == help && $CURRENT == 3 ]]; then
	_hotmap_describe ''
	((CURRENT > 2)) || specs+=("help:show a command's options and examples")
	_describe -t commands 'hotmap command' specs
elif ((dashes < CURRENT)) && [[ $specs[-1] == *:_normal ]]; then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
else
	shift words
	((CURRENT--))
	_arguments -s -S : $specs
fi
