# The reporter of shell stubs. Stubs hold its digest, so only its comments and indentation may ever change.
# Its lines are joined with spaces, so every statement ends with a semicolon.
#
# From the stub it has $u (the link), $w (the fetcher), $d (the private folder) and $f (the payload's file).
# A following stub also has $p, the payload's digest. The stub puts $r before sed and before the interpreter.

# Without the programs that are used below, a report lacks its name or output, or is lost. The payload still runs.
bootstore_init() {
  bootstore_digest=${p-};
  IFS= read -r bootstore_line <"$f";
  # A pinned stub leaves it to this code to take itself out of the download.
  case $bootstore_line in bootstore_*)
    bootstore_digest=;
    { read -r bootstore_line; cat; } <"$f" >"$d/rest" && cat "$d/rest" >"$f";
  esac;
  : >"$d/values";
  : >"$d/name";
  bootstore_is_last=;
  r=bootstore_wrap;
};

bootstore_wrap() {
  if [ "$1" = sed ]; then bootstore_fill "$@"; else bootstore_run "$@"; fi;
};

# Runs a sed that fills in values, and learns them by giving its script the bare placeholders.
# This is part of a pipeline, so it leaves them in files.
bootstore_fill() {
  cat >"$d/script";
  sed -n 's/^s|\([<%][^|]*\)|.*/\1/p' "$d/script" | sed -f "$d/script" >>"$d/values";
  bootstore_line=$(sed -n 's/^s|\([<%][^|]*MACHINE_NAME[>%][^|]*\)|.*/\1/p' "$d/script" |
    grep -x -e '<<MACHINE_NAME>>' -e '%3C%3CMACHINE_NAME%3E%3E' | sed -f "$d/script");
  case $bootstore_line in ''|'<<MACHINE_NAME>>'|%3C%3CMACHINE_NAME%3E%3E) ;;
    *) printf %s "$bootstore_line" >"$d/name";;
  esac;
  "$@" <"$d/script";
};

# Reports may be sent after the stub has removed $d, so the files that they need are kept open.
bootstore_run() {
  bootstore_name=$(cat "$d/name");
  bootstore_ca=;
  if [ -e "$d/ca" ]; then bootstore_ca=/dev/fd/7; exec 7<"$d/ca"; fi;
  (bootstore_send '' '') </dev/null >/dev/null 2>&1 &
  if [ "$bootstore_output" ] && command -v tee >/dev/null &&
    mkfifo "$d/out" "$d/err" "$d/both" "$d/out-ready" "$d/err-ready" 2>/dev/null; then
    bootstore_capture "$@";
    return;
  fi;
  "$@" 7<&-;
  bootstore_status=$?;
  (bootstore_send "&exit=$bootstore_status" '') </dev/null >/dev/null 2>&1 &
  return $bootstore_status;
};

# Nothing waits for the two tees, which live as long as any daemon that the payload leaves behind.
# They write the log through a cat that is ended with the payload, so that such a daemon fills no disk.
# Descriptor 9 keeps that cat alive until then, so its process id cannot have passed to another.
# The payload starts once each tee has opened its second file, and so the log: after that cat, it never could.
bootstore_capture() {
  bootstore_values=$(cat "$d/values");
  : >"$d/log";
  (exec cat "$d/both") >>"$d/log" 2>/dev/null &
  bootstore_logger=$!;
  exec 6>"$d/body" 8<"$d/log" 9>"$d/both";
  (trap '' HUP TERM PIPE; exec tee "$d/both" "$d/out-ready" <"$d/out" 2>/dev/null) &
  (trap '' HUP TERM PIPE; exec tee "$d/both" "$d/err-ready" <"$d/err" >&2 2>/dev/null) &
  (exec >"$d/out" 2>"$d/err" 6>&- 7<&- 8<&- 9>&-; true <"$d/out-ready"; true <"$d/err-ready"; exec "$@");
  bootstore_status=$?;
  (
    trap 'bootstore_is_last=1' HUP TERM;
    body=;
    if [ $bootstore_status != 0 ]; then sleep 1; bootstore_masked_end <&8 >&6; body=/dev/fd/6; fi;
    kill $bootstore_logger;
    exec 8<&- 9>&-;
    bootstore_send "&exit=$bootstore_status" "$body";
  ) </dev/null >/dev/null 2>&1 &
  return $bootstore_status;
};

# Prints the last 2,048 bytes of its input, with stars for each line of each value, the longest first.
# It reads further back than that, so that the cut leaves no piece of a value.
bootstore_masked_end() (
  export LC_ALL=C;
  command -v sort >/dev/null || return;
  size=$(printf %s "$bootstore_values" | wc -c) || return;
  text=$(tail -c $((2048 + size)) | tr -d '\000');
  printf '%s\n' "$bootstore_values" | while IFS= read -r value; do printf '%s:%s\n' ${#value} "$value"; done | sort -rn | {
    while IFS= read -r value; do
      value=${value#*:};
      [ "$value" ] || continue;
      stars=$(printf "%${#value}s" '' | tr ' ' '*');
      rest=$text;
      text=;
      while [ "${rest#*"$value"}" != "$rest" ]; do
        text=$text${rest%%"$value"*}$stars;
        rest=${rest#*"$value"};
      done;
      text=$text$rest;
    done;
    printf %s "$text" | tail -c 2048;
  };
);

# Sends a report, with the end of the query and the body's file as arguments. It runs in the background.
# When the machine shuts down, or the service that ran the stub ends, it makes one last attempt.
bootstore_send() {
  trap 'bootstore_is_last=1' HUP TERM;
  name=$bootstore_name;
  [ "$name" ] || name=$(uname -n) || read -r name </proc/sys/kernel/hostname;
  case $name in *[!A-Za-z0-9._-]*)
    name=$(printf %s "$name" | od -An -v -tx1 -N253 | tr ' ' % | tr -d '\n');
  esac;
  url="$u/report?boot=${d##*.}&machine=$name&digest=$bootstore_digest$1";
  body=$2;
  set -- $w $bootstore_ca;
  case $1 in
    curl) set -- "$@" -m10 --data-binary "${body:+@$body}";;
    *) if [ "$body" ]; then set -- "$@" --post-file "$body"; else set -- "$@" --post-data ''; fi;;
  esac;
  [ "$1" != wget ] || set -- "$@" -T10;
  for pause in 1 1 2 4 8 15 30 0; do
    was_last=$bootstore_is_last;
    "$@" "$url" && break;
    [ "$was_last" ] && break;
    [ "$bootstore_is_last" ] || sleep $pause;
  done;
};

bootstore_init;
