#compdef yoke
# Completion for yoke in zsh, after compinit:  source <(yoke completion zsh)
_yoke() {
  local -a lines candidates
  local line result=1
  lines=("${(@f)$(YOKE_MPI=0 ${(Q)words[1]/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  for line in "${(@)lines[2,-1]}"; do
    line=${line//:/\\:}
    candidates+=("${${line%$'\t'}/$'\t'/:}")
  done
  _describe yoke candidates && result=0
  if [[ $lines[1] == files ]]; then
    compset -P 1 '--*='
    [[ $words[CURRENT-1] != --field ]] || compset -P 1 '*='
    _files && result=0
  fi
  return result
}
# From a directory of $fpath, this whole file is the function's first call.
if [[ $funcstack[1] == _yoke ]]; then _yoke "$@"; else compdef _yoke yoke; fi
