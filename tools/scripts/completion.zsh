#compdef lockstat
# zsh completion for lockstat. The candidates come from lockstat itself, as tools/complete.h says.

local program=${(Q)words[1]} kind line
local -i number
local -a answer candidates suffix

[[ $program == '~/'* ]] && program=$HOME/${program#'~/'}
answer=("${(@f)$($program --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
kind=${answer[1]%% *}
number=${answer[1]##* }

case $kind in
command)
	shift $number words
	(( CURRENT -= number ))
	_normal
	;;
files)
	compset -p $number
	_files
	;;
words | starts)
	compset -p $number
	[[ $kind == starts ]] && suffix=(-S '')
	# _describe takes a colon as the start of the remark.
	for line in "${(@)answer[2,-1]}"; do
		line=${${line//\\/\\\\}//:/\\:}
		candidates+=("${line/$'\t'/:}")
	done
	_describe lockstat candidates "${suffix[@]}"
	;;
*) return 1 ;;
esac
