# shellcheck shell=bash
# bash completion for lockstat. The candidates come from lockstat itself, as tools/complete.h says.

# Fills `words` with the words up to the cursor, and `firsts` with each one's place in COMP_WORDS,
# which also splits them at = and :.
_lockstat_words() {
	local rest=${COMP_LINE:0:COMP_POINT} gap piece i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		gap=${rest%%[![:space:]]*}
		rest=${rest:${#gap}}
		piece=${rest:0:${#COMP_WORDS[i]}}
		rest=${rest:${#piece}}
		if [[ $gap ]] || ((i == 0)); then
			words+=("$piece")
			firsts+=("$i")
		else
			words[-1]+=$piece
		fi
	done
}

_lockstat() {
	local words=() firsts=() answer kind number word candidate in_quotes=
	COMPREPLY=()
	_lockstat_words
	word=${words[-1]}
	[[ $word == *[\'\"]* ]] && in_quotes=yes
	word=${word//[\'\"\\]/}
	words[-1]=$word
	mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	read -r kind number <<<"${answer[0]-}"

	case $kind in
	files) compopt -o default ;;
	command)
		if declare -F _command_offset >/dev/null; then
			_command_offset "${firsts[number]}"
		elif ((number == ${#words[@]} - 1)) && [[ $word != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$2")
		else
			compopt -o default
		fi
		;;
	words | starts)
		[[ $kind == starts ]] && compopt -o nospace
		# bash replaces only $2, which starts after the last = or :.
		local replaced=${2//[\'\"\\]/}
		for candidate in "${answer[@]:1}"; do
			candidate=${candidate%%$'\t'*}
			if [[ ! $in_quotes ]]; then
				printf -v candidate %q "$candidate"
			elif [[ $candidate == *[\'\"\\\$\`!]* ]]; then
				# Anyone can name a task, and such a name would be live inside quotes.
				continue
			fi
			candidate=${word:0:number}$candidate
			COMPREPLY+=("${candidate:${#word}-${#replaced}}")
		done
		;;
	esac
}

complete -F _lockstat lockstat
