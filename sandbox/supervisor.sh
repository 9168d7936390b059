# The supervisor: process 1 of a Shell's sandbox, for bash 4.4 or later. It keeps no clock and cuts
# no output; the host does both. Waiting and killing use builtins only, so they still work when
# the sandbox has no process or memory to spare.
#
# Requests are lines on standard input, each led by a few spaces:
#   run MARK TAG SIZE   then SIZE bytes of bash, which a child evaluates
#   kill                end the running command and its descendants
#   tick                sent often while the host waits: the supervisor's only clock
#   next                the host has the whole reply
#   clear MARK          kill every other process
# A reply, on standard output and standard error alike, is MARK<, the command's output, and MARK>
# followed by three digits of status, one for "killed" and one for "out of memory". A command
# that is killed at once may have no MARK<.
#
# Descriptors: 4 is standard error. Commands write to the pipes 5 and 6, which two relays copy
# out. The pipes are reused until a command leaves a process behind. The pipe 3 carries commands
# to the waiter, and 7 its notes.

# It kills widely, so it must never run among the host's processes.
mapfile -d '' first </proc/1/cmdline
if [[ ${first[*]: -1} != "$0" ]]; then
  echo "$0: needs bash 4.4 or later, as process 1 of its own namespace" >&2
  exit 126
fi

exec 4>&2 2>/dev/null
# Process 1 gets only the signals that it handles, and bash handles these.
signals=({1..8} {10..15} {24..27} 30 31)
trap '' "${signals[@]}"
own_locale=${LC_ALL-}
LC_ALL=C
home=$PWD
oom_file=
for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
  [[ -r $file ]] && oom_file=$file
done

# await reads a request, or gives up after some seconds. Only the first space is read against the
# clock, because a read that times out can lose a byte before bash 5.2. The time is long because
# in 5.2 a read that times out at once can block SIGCHLD for good.
await() {
  op=
  read -r -N 1 -t 3 _
  case $? in
    0) read -r op new_mark new_tag size || exit ;;
    1) exit ;;
    *) evict ;;
  esac
}

relay() { exec cat <"/proc/self/fd/$1" 3>&- 4>&- 5>&- 6>&- 7>&- 2>/dev/null; }

# tend revives the relays, which a command may have stopped or killed. Where a function forks,
# bash's complaints go to the host, which takes them as a sign that processes have run out.
tend() {
  kill -CONT "$out_relay" 2>/dev/null || { relay 5 & out_relay=$!; }
  kill -CONT "$err_relay" 2>/dev/null || { relay 6 >&4 & err_relay=$!; }
} 2>&4

# renew gives the old pipes to readers that discard, so that what a command left running can go
# on writing, neither blocked nor heard.
renew() {
  retire 2>/dev/null
  if [[ $out_relay ]]; then
    kill -KILL "$out_relay" "$err_relay" 2>/dev/null
    wait "$out_relay" "$err_relay" 2>/dev/null
    exec 8</proc/self/fd/5 9</proc/self/fd/6
    cat <&8 >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- &
    cat <&9 >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- &
    disown -a 2>/dev/null
    exec 8<&- 9<&-
  fi
  exec 5<> <(:) 6<> <(:)
  out_relay= err_relay=
  tend
  count
} 2>&4

# count lists the processes, and notes whether any is new since the last count.
count() {
  local dir all=(/proc/[0-9]*)
  newcomers=
  for dir in "${all[@]}"; do
    [[ $dir == "/proc/$BASHPID" || $known == *"$dir "* ]] || newcomers=1
  done
  known="${all[*]} "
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
    await
  done
  kill -KILL -- "-$pid" "$pid"
  for ((try = 0; try < 200; try++)); do
    tagged || break
    kill -KILL "${found[@]}"
    await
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

end_reply() {
  printf '%s>%03d%d%d' "$mark" "$status" "$killed" "$oom" >&5
  printf '%s>%03d%d%d' "$mark" "$status" "$killed" "$oom" >&6
}

become_command() {
  trap - "${signals[@]}"
  set +m
  ulimit -x "$tag"
  echo "$BASHPID" >&7
  echo 1000 >/proc/self/oom_score_adj
  cd -- "$home"
  unset OLDPWD
  printf '%s<' "$mark"
  printf '%s<' "$mark" >&4
  # Opening the pipes afresh keeps one command's O_NONBLOCK from the next.
  exec >/proc/self/fd/5 2>/proc/self/fd/6 3>&- 4>&- 5>&- 6>&- 7>&-
  eval "$code"
}

start_command() {
  set -m
  { become_command; } 2>/dev/null &
  set +m
} 2>&4

# Bash cannot wait for a child and for input at once: under load, wait -n can miss a child, and a
# trap on SIGCHLD can crash it. So a waiter starts the command and, if that leaves nothing behind,
# ends the reply at once and stays for the next. Otherwise it exits, and the rest is seen to here,
# at the next tick.
become_waiter() {
  exec 2>/dev/null
  while :; do
    ulimit -S -x "$tag" # before the fork, so that a command killed at once is still found
    start_command
    wait "$!"
    status=$?
    count
    check_memory
    [[ ! $newcomers && $oom == 0 ]] || exit "$status"
    echo "told $status" >&7
    end_reply
    read -r -u 3 mark tag size && read -r -u 3 -N "$size" code || exit 137
  done
}

launch() {
  while read -t 0 -u 3; do read -r -N 1 -u 3 _; done # what the last waiter left unread
  set -m
  { become_waiter; } </dev/null &
  waiter=$!
  set +m
} 2>&4

# retire ends the waiter, if it has not ended, and takes its status.
retire() {
  [[ $waiter ]] || return
  kill -KILL "$waiter"
  wait "$waiter"
  status=$?
  waiter=
}

# hand_over gives the waiter only what a pipe is sure to hold, so that we never wait for it.
hand_over() {
  if [[ $waiter ]] && ((size < 4000)) && kill -CONT "$waiter"; then
    printf '%s %s %s\n%s' "$mark" "$tag" "$size" "$code" >&3
  else
    retire
    launch
  fi
}

read_notes() {
  local note number
  while read -t 0 -u 7 && read -r -u 7 note number; do
    case $note in
      told) told=$relays status=$number ;;
      *) pid=$note ;;
    esac
  done
}

watch() {
  local try
  while await; read_notes; [[ ! $told && $op != next && $op != kill ]] && kill -CONT "$waiter"; do
    tend
  done
  [[ $told ]] && return
  retire
  read_notes
  if [[ $told ]]; then
    told=lost # it may have been killed before the end was out
    return
  elif [[ $op == kill ]]; then
    stop
  else
    [[ $pid || $status == 137 ]] || exit # the waiter could not fork
    while [[ $killed == 0 ]] && kill -0 "$pid"; do # the command has outlived its waiter
      tend
      await
      [[ $op == kill ]] && stop
    done
  fi
  # What the command left running gets a moment to finish its output.
  count
  for try in 1 2 3 4 5; do
    [[ $newcomers && $op != next ]] && tagged || break
    await
  done
  check_memory
}

run() {
  local told= pid= relays="$out_relay $err_relay"
  mark=$new_mark tag=$new_tag killed=0 oom=0 newcomers=
  read -r -N "$size" code || exit
  hand_over
  code=
  watch
  until [[ $op == next ]]; do
    tend
    [[ ! $waiter ]] || kill -CONT "$waiter" || waiter= told=lost
    # A relay that was killed may have been holding the end. If not, renewing drops the spare one.
    if [[ $told != "$out_relay $err_relay" ]]; then
      [[ $told ]] && newcomers=1
      told="$out_relay $err_relay"
      end_reply
    fi
    await
  done
  [[ $newcomers ]] && renew
}

clear() {
  kill -KILL -1
  renew
  printf '%s<%s>00000' "$new_mark" "$new_mark"
  printf '%s<%s>00000' "$new_mark" "$new_mark" >&4
}

out_relay= waiter=
exec 3<> <(:) 7<> <(:)
renew
check_memory
while :; do
  await
  case $op in
    run) run ;;
    clear) clear ;;
  esac
done
