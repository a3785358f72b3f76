#!/usr/bin/env bash
# Makes a picture of ptop's screen from a real run. With no arguments, the README's.
#
#     docs/screenshot.sh [OUTPUT.svg [KEYS [PTOP ARGUMENT...]]]
#
# KEYS are tmux's names, separated by spaces. The environment may set SECONDS_TO_RUN, SIZE
# (COLUMNSxLINES), THEME (dark or light) and PTOP.
set -euo pipefail
docs=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
output=${1:-$docs/screen.svg}
read -ra keys <<<"${2:-}"
size=${SIZE:-104x24}
scratch=$(mktemp -d)
export LC_ALL=C.UTF-8 XDG_STATE_HOME=$scratch

workload='
import ast, glob, json, os, re, time, zlib
paths = glob.glob(os.path.dirname(os.__file__) + "/*.py")
while True:
    for path in paths:
        text = open(path, encoding="utf-8").read()
        compile(text, path, "exec")
        json.loads(json.dumps(re.findall(r"\w+", text)))
        zlib.compress(text.encode(), 1)
        time.sleep(0.02 * (time.time() % 4 < 1.5))
'
arguments=("${@:3}")
((${#arguments[@]})) || arguments=(-- python3 -c "$workload")

terminal() {
    env -u TMUX -u NO_COLOR tmux -u -f /dev/null -S "$scratch/tmux" "$@"
}
trap 'terminal send-keys q; sleep 1; terminal kill-server 2>/dev/null || true; rm -rf "$scratch"' EXIT

terminal set -g status off \; set -g default-terminal screen-256color \; \
    new-session -d -x "${size%x*}" -y "${size#*x}" "${PTOP:-$docs/../build/ptop}" "${arguments[@]}"
sleep "${SECONDS_TO_RUN:-12}"
for key in "${keys[@]}"; do
    terminal send-keys -- "$key"
    sleep 0.3
done
terminal capture-pane -p -e -N |
    LC_ALL=C awk -v size="$size" -v theme="${THEME:-dark}" -f "$docs/screenshot.awk" >"$output"
