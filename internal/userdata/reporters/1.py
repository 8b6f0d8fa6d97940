# The reporter of cloud-init stubs. Stubs hold its digest, so only its comments may ever change.
#
# It runs among the stub's variables, once the payload is on disk: u is the link, o the opener, k the payload's file,
# and p the state of cloud-init's walk. V has the stub's own values, if any. A following stub
# also has B, the boot's id, and P, the payload's digest.


def bootstore_report(stub, with_output):
    import gc, json, os, signal, socket, time, urllib.parse, uuid

    def read_values():
        values = {}
        with open(stub["__file__"], "rb") as source:
            for line in source.read().splitlines():
                if line.startswith(b"#="):
                    first, rest, value = line[2:].split(b" ", 2)
                    if value != first + rest:
                        values[first + rest] = value
        values.update(stub.get("V", {}))
        return values

    def send(fields, body, pauses):
        name = values.get(b"<<MACHINE_NAME>>") or values.get(b"%3C%3CMACHINE_NAME%3E%3E") or socket.gethostname()
        query = dict(fields, boot=boot_id, machine=name[:253], digest=stub.get("P", b""))
        for pause in pauses:
            was_stopping = bool(stopping)
            try:
                reply = stub["o"].open(stub["u"] + "/report?" + urllib.parse.urlencode(query), body, 10)
                if reply.code // 100 == 2:
                    return
            except Exception:
                pass
            if was_stopping:
                return
            wait(pause, lambda: False)

    def wait(seconds, is_done):
        end = time.monotonic() + seconds
        while time.monotonic() < end and not stopping and not is_done():
            time.sleep(0.2)

    def masked_end(errors):
        lines = {line for value in values.values() for line in value.splitlines() if line}
        # cloud-init's errors may quote a value as Python does.
        lines |= {repr(line.decode(errors="replace"))[1:-1].encode() for line in lines}
        text = b""
        try:
            with open("/var/log/cloud-init-output.log", "rb") as log:
                # This reads further back than is sent, so that the cut leaves no piece of a value.
                log.seek(max(0, log.seek(0, os.SEEK_END) - 2048 - sum(map(len, lines))))
                text = log.read()
        except OSError:
            pass
        text += "\n".join(errors).encode(errors="replace")
        for line in sorted(lines, key=len, reverse=True):
            text = text.replace(line, b"*" * len(line))
        return text[-2048:]

    def detach():
        os.setsid()
        gc.disable()
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nothing, descriptor)
        for descriptor in map(int, os.listdir("/dev/fd")):
            if descriptor > 2:
                os.closerange(descriptor, descriptor + 1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, stop)

    # systemd sends SIGTERM at shutdown, and when this stage of cloud-init has failed. It waits for the process,
    # so there is one last attempt, and little time for it.
    def stop(*_):
        stopping.append(True)
        signal.alarm(3)

    # Returns None if cloud-init has neither finished nor failed.
    def read_errors(folder):
        try:
            with open(os.path.join(folder, "result.json")) as file:
                return json.load(file)["v1"]["errors"]
        except FileNotFoundError:
            with open(os.path.join(folder, "status.json")) as file:
                stages = [stage for stage in json.load(file)["v1"].values() if isinstance(stage, dict)]
            return [error for stage in stages for error in stage.get("errors", [])] or None

    def follow_the_boot():
        # This report ends a one-time link, so the payload must outlast a loss of power.
        with open(stub["k"], "rb") as kept:
            os.fsync(kept.fileno())
        if os.fork() == 0:
            send({}, b"", [1, 1, 2, 4, 8, 0])
            return
        folder = stub["p"]["data"].paths.run_dir
        result = os.path.join(folder, "result.json")
        wait(24 * 3600, lambda: os.path.exists(result) or not os.path.exists(folder))
        errors = read_errors(folder)
        if errors is None:
            return
        output = masked_end(errors) if errors and with_output else b""
        send({"exit": 1 if errors else 0}, output, [1, 1, 2, 4, 8, 15, 30, 0])

    # A later boot of the instance runs nothing new.
    if stub["p"]["frequency"] == "always":
        return
    values = read_values()
    boot_id = stub.get("B") or uuid.uuid4().hex
    stopping = []
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        if os.fork() == 0:
            detach()
            follow_the_boot()
    finally:
        os._exit(0)


try:
    bootstore_report(globals(), bootstore_output)
except Exception:
    pass
