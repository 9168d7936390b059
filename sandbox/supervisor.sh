# The supervisor: process 1 of a Shell's sandbox, for bash 4.4 or later. It keeps no clock and cuts
# no output; the host does both. Waiting and killing use builtins only, so they still work when
# the sandbox has no process or memory to spare.
#
# Requests are lines on standard input, each led by a few spaces:
#   run MARK TAG SIZE   then SIZE bytes of bash, which a child evaluates
#   kill                end the running command and its descendants
#   tick                the host is still waiting
#   next                the host has the whole reply
#   clear MARK          kill every other process
# A reply, on standard output and standard error alike, is MARK<, the command's output, and MARK>
# followed by three digits of status, one for "killed" and one for "out of memory".
#
# Descriptors: 4 is standard error. Commands write to the pipes 5 and 6, which two relays copy
# out. The pipes are reused until a command leaves a process behind.

exec 4>&2 2>/dev/null
trap '' HUP INT TERM
own_locale=${LC_ALL-}
LC_ALL=C
home=$PWD
oom_file=
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [[ -r $file ]] && oom_file=$file
done

# await SECONDS reads a request, or fails when none comes. Before 5.2, bash can lose the byte that
# arrives as a read times out, so that byte is one of the leading spaces.
await() {
  op=
  read -r -N 1 -t "$1" _
  case $? in
    0) read -r -t 60 op new_mark new_tag size || exit ;;
    1) exit ;;
    *) return 1 ;;
  esac
}

# pause SECONDS is await for when only the delay matters.
pause() { await "$1" || :; }

relay() { exec cat <"/proc/self/fd/$1" 4>&- 5>&- 6>&- 2>/dev/null; }

# tend revives the relays, which a command may have stopped or killed. Where a function forks,
# bash's complaints go to the host, which takes them as a sign that processes have run out.
tend() {
  kill -CONT "$out_relay" 2>/dev/null || { relay 5 & out_relay=$!; disown; }
  kill -CONT "$err_relay" 2>/dev/null || { relay 6 >&4 & err_relay=$!; disown; }
} 2>&4

# renew gives the old pipes to readers that discard, so that what a command left running can go
# on writing, neither blocked nor heard.
renew() {
  if [[ $out_relay ]]; then
    kill -KILL "$out_relay" "$err_relay" 2>/dev/null
    while kill -0 "$out_relay" || kill -0 "$err_relay"; do read -r -t 0.001 _ <&7; done 2>/dev/null
    exec 8</proc/self/fd/5 9</proc/self/fd/6
    cat <&8 >/dev/null 2>&1 4>&- 5>&- 6>&- &
    cat <&9 >/dev/null 2>&1 4>&- 5>&- 6>&- &
    disown -a
    exec 8<&- 9<&-
  fi
  exec 5<> <(:) 6<> <(:)
  out_relay= err_relay=
  tend
  count
  known=$census
} 2>&4

count() {
  local all=(/proc/[0-9]*)
  census=${all[*]}
}

# tagged lists the command's descendants. They inherit its limit on file locks, which Linux does
# not use, through setsid, double forks and env -i.
tagged() {
  local dir limits
  found=()
  for dir in /proc/[0-9]*; do
    limits=
    read -r -N 4096 limits <"$dir/limits"
    [[ $limits == *" $tag "* ]] && found+=("${dir#/proc/}")
  done
  ((${#found[@]}))
}

stop() {
  local try
  killed=1
  kill -TERM -- "-$pid"
  tagged && kill -TERM "${found[@]}"
  for try in 1 2 3 4 5 6 7 8 9 10; do
    tagged || break
    pause 0.05
  done
  kill -KILL -- "-$pid" "$pid"
  for ((try = 0; try < 200; try++)); do
    tagged || break
    kill -KILL "${found[@]}"
    pause 0.005
  done
}

# evict kills whatever holds our input open, since that would hide the host's death.
evict() {
  local fd holder
  for fd in /proc/[0-9]*/fd/*; do
    holder=${fd#/proc/} holder=${holder%%/*}
    [[ $holder != "$$" && $fd -ef /proc/$$/fd/0 ]] && kill -KILL "$holder"
  done
}

check_memory() {
  local events=
  oom=0
  [[ $oom_file ]] || return
  read -r -N 4096 events <"$oom_file"
  events=${events##*oom_kill } events=${events%%$'\n'*}
  [[ $events == "${oom_kills:=$events}" ]] || oom=1
  oom_kills=$events
}

launch() {
  set -m
  {
    trap - HUP INT TERM
    set +m
    ulimit -x "$tag"
    echo 1000 >/proc/self/oom_score_adj
    cd -- "$home"
    unset OLDPWD
    printf '%s<' "$mark"
    printf '%s<' "$mark" >&4
    # Opening the pipes afresh keeps one command's O_NONBLOCK from the next.
    exec </dev/null >/proc/self/fd/5 2>/proc/self/fd/6 4>&- 5>&- 6>&- 7>&-
    eval "$code"
  } 2>/dev/null &
  pid=$!
  set +m
} 2>&4

# Bash cannot wait for a child and for input at once, so this polls, ever more slowly.
watch() {
  local polls=0 delay=0.0003
  while kill -0 "$pid"; do
    if await "$delay" && [[ $op == kill ]]; then stop; fi
    case $((++polls)) in
      20) delay=0.001 ;;
      60) delay=0.005 ;;
      200) delay=0.025 ;;
    esac
    ((polls % 20)) || tend
    ((polls < 200 || polls % 80)) || evict
  done
  wait "$pid"
  status=$?
  # What the command left running gets a moment to finish its output.
  count
  [[ $census == "$known" ]] && return
  for polls in 0.002 0.004 0.008 0.016 0.03 0.04; do
    tagged || break
    pause "$polls"
  done
}

run() {
  mark=$new_mark tag=$new_tag killed=0
  read -r -N "$size" -t 60 code || exit
  launch
  code=
  watch
  check_memory
  # The end is sent again at each tick, in case a relay was killed while holding it.
  until [[ $op == next ]]; do
    tend
    printf '%s>%03d%d%d' "$mark" "$status" "$killed" "$oom" >&5
    printf '%s>%03d%d%d' "$mark" "$status" "$killed" "$oom" >&6
    await 2 || evict
  done
  [[ $census == "$known" ]] || renew
}

clear() {
  kill -KILL -1
  renew
  printf '%s<%s>00000' "$new_mark" "$new_mark"
  printf '%s<%s>00000' "$new_mark" "$new_mark" >&4
}

exec 7<> <(:) # never written to: something to sleep on
out_relay=
renew
check_memory
while :; do
  await 2 || evict
  case $op in
    run) run ;;
    clear) clear ;;
  esac
done
