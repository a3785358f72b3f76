#compdef ptop

local -a verbs=(
@COMMANDS@
)
local -a table=(
@OPTIONS@
)
local command=watch name letter value used help action
local -a specs

integer dashes=${words[(i)--]}
if (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi
if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
  _describe command verbs
  return
fi
if [[ $words[2] != -* ]]; then
  command=$words[2]
  shift words
  (( CURRENT-- ))
fi

for name letter value used help in "${table[@]}"; do
  [[ " $used " == *" $command "* ]] || continue
  case $value in
    FILE) action=_files ;;
    DIR) action='_files -/' ;;
    PID) action=_pids ;;
    [a-z]*) action="(${${value%%\[*}//|/ })" ;;
    *) action=' ' ;;
  esac
  action="[${help//\]/\\]}]${value:+:${value//:/\\:}:$action}"
  specs+=("*--$name${value:+=}$action" ${letter:+"-$letter${value:++}$action"})
done
[[ $command != (view|report|diff) ]] || specs+=('*:profile:_files')
_arguments -s $specs
