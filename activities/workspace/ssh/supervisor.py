"""The remote half of sshEnvironment. The worker sends this file at the start of each SSH connection.

One supervisor serves one instance. It reads requests and writes replies, each a line of JSON. It enforces the limits on
time and memory, and ends every process when the worker goes away. It is in Python because a shell can neither keep hold
of a daemon nor open a path without following links. It needs Linux and Python 3.8, and no other package.

Each command runs under a keeper, which is a second process that runs this file. Linux hands a keeper every orphan of
its command, so no process gets away from it. A keeper ends them all when its standard input closes.

BOOTSTRAP and SOURCE are set by the one-line program in connection.ts that loads this file.
"""
import base64, contextlib, ctypes, errno, fcntl, json, os, queue, resource, select, signal, stat
import subprocess, sys, threading, time, uuid

TICK_SECONDS = 0.1
STOP_SECONDS = 10
# A file that changed this recently may change again with the same timestamps, so it gets no version.
SETTLED_SECONDS = 2
MAX_PATH_BYTES = 768
PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

output_lock = threading.Lock()


def send(message):
    with output_lock:
        sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
        sys.stdout.buffer.flush()


def encode(content):
    return base64.b64encode(content).decode()


def in_thread(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()


# Processes


def prepare_process():
    prctl = ctypes.CDLL(None).prctl
    # A command that stops its own Python server by name must not stop the supervisors too.
    prctl(PR_SET_NAME, b"longwatch")
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) != 0:
        raise RuntimeError("this host does not let a process adopt orphans")


def process_table():
    """By parent, the pid and resident bytes of each live process."""
    children = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open("/proc/%s/stat" % name, "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            # The main thread becomes a zombie first, while other threads may still run.
            if fields[0] != b"Z" or int(fields[17]) > 1:
                children.setdefault(int(fields[1]), {})[int(name)] = int(fields[21]) * resource.getpagesize()
    return children


def descendants(table, root, spared=()):
    found, parents = {}, [root]
    while parents:
        for pid, resident in table.get(parents.pop(), {}).items():
            if pid not in spared and pid not in found:
                found[pid] = resident
                parents.append(pid)
    return found


def kill_descendants(spared=()):
    """Returns whether it found any."""
    found = descendants(process_table(), os.getpid(), spared)
    for pid in found:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    return bool(found)


def own_bytes(pid, resident):
    """A process's share of memory, without the files that it maps. Memory that processes share counts once."""
    with contextlib.suppress(OSError), open("/proc/%d/smaps_rollup" % pid) as file:
        sizes = dict(line.split()[:2] for line in file)
        if "Pss_Anon:" in sizes:
            return 1024 * sum(int(sizes[name]) for name in ("Pss_Anon:", "Pss_Shmem:", "SwapPss:"))
    return resident


# The keeper of one command


class Output:
    """Keeps the start and the end of a command's output."""

    def __init__(self, max_bytes):
        self.max_bytes, self.head, self.tail, self.total = max_bytes, bytearray(), bytearray(), 0

    def add(self, chunk):
        self.total += len(chunk)
        room = (self.max_bytes + 1) // 2 - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        del self.tail[: max(0, len(self.tail) - self.max_bytes // 2)]

    def encoded(self):
        cut = self.total - self.max_bytes
        note = b"\n[%d bytes of output are left out: the limit is %d.]\n" % (cut, self.max_bytes) if cut > 0 else b""
        return encode(self.head + note + self.tail)


def start_shell(request, output):
    def limit_memory():
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = request["maxMemoryBytes"] if hard < 0 else min(hard, request["maxMemoryBytes"])
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))

    # As bytes, because the session's locale may not be UTF-8.
    shell = b"/bin/bash" if os.access("/bin/bash", os.X_OK) else b"/bin/sh"
    return subprocess.Popen(
        [shell, b"-c", request["command"].encode()],
        env={name.encode(): value.encode(errors="surrogateescape") for name, value in request["env"].items()},
        cwd=request["cwd"], stdin=subprocess.DEVNULL, stdout=output, stderr=output,
        start_new_session=True, preexec_fn=limit_memory,
    )


def keep(request):
    """Reports the command's result when its shell exits, and stays until its last process has ended."""
    wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    # The keeper holds the writing end too, so reading never meets the end of the file.
    reading, writing = os.pipe()
    shell = start_shell(request, writing)
    output, is_ending = Output(request["maxOutputBytes"]), False

    def report(status):
        if select.select([reading], [], [], 0)[0]:
            output.add(os.read(reading, 1 << 20))
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        # The supervisor may be dead, and the processes must still be ended.
        with contextlib.suppress(OSError):
            send({"output": output.encoded(), **({} if is_ending else {"exitCode": code})})

    while True:
        ready = select.select([reading, wake] + ([] if is_ending else [0]), [], [], 0.02 if is_ending else None)[0]
        if reading in ready:
            output.add(os.read(reading, 1 << 16))
        if wake in ready:
            os.read(wake, 1 << 16)
        is_ending = is_ending or 0 in ready
        if is_ending:
            kill_descendants()
        try:
            for pid, status in iter(lambda: os.waitpid(-1, os.WNOHANG), (0, 0)):
                if pid == shell.pid:
                    report(status)
        except ChildProcessError:
            return


class Command:
    def __init__(self, request, lock):
        self.id, self.deadline = request["id"], time.monotonic() + request["timeoutMs"] / 1000
        self.is_running, self.is_ending, self.exceeded = True, False, None
        # The keeper shares the instance's lock, so the lock is free only when every process has ended.
        self.keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", BOOTSTRAP], bufsize=-1,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[lock], start_new_session=True,
        )
        start = json.dumps({**request, "role": "keeper"}).encode()
        self.keeper.stdin.write(b"%d\n%s%s\n" % (len(SOURCE), SOURCE, start))
        self.keeper.stdin.flush()

    def end(self, exceeded=None):
        if not self.is_ending:
            self.is_ending, self.exceeded = True, exceeded
            self.keeper.stdin.close()
        # The command may have stopped its keeper.
        self.keeper.send_signal(signal.SIGCONT)


# Files. Each folder of a path is opened in turn, so no link is followed.


@contextlib.contextmanager
def opened(name, flags, parent=None, mode=0o644):
    descriptor = os.open(name, flags, mode, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def entry_at(root, path):
    """Gives the descriptor of the path's folder, and its last name."""
    names = path.encode().split(b"/")
    if any(name in (b"", b".", b"..") for name in names):
        raise OSError(errno.EINVAL, "the path leaves the folder")
    with contextlib.ExitStack() as stack:
        folder = None
        for name in [root] + names[:-1]:
            folder = stack.enter_context(opened(name, OPEN_FOLDER, folder))
        yield folder, names[-1]


def describe(info):
    kinds = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
    kind = kinds.get(stat.S_IFMT(info.st_mode), "other")
    entry = {"kind": kind, "size": info.st_size, "executable": kind == "file" and bool(info.st_mode & 0o100)}
    if time.time() - info.st_ctime > SETTLED_SECONDS:
        entry["version"] = str((info.st_ino, info.st_size, info.st_mode, info.st_mtime_ns, info.st_ctime_ns))
    return entry


def list_folder(folder, prefix, entries, max_entries):
    with os.scandir(folder) as listing:
        for name in (os.fsencode(each.name) for each in listing):
            if len(entries) > max_entries:
                return
            path, position = prefix + name, len(entries)
            entry = {"path": path.decode(errors="replace"), "kind": "other", "size": 0, "executable": False}
            entries.append(entry)
            try:
                path.decode()
                entry.update(describe(os.lstat(name, dir_fd=folder)))
                if entry["kind"] == "folder" and len(path) <= MAX_PATH_BYTES:
                    with opened(name, OPEN_FOLDER, folder) as inner:
                        list_folder(inner, path + b"/", entries, max_entries)
            except UnicodeDecodeError:
                entry["problem"] = "its name is not UTF-8"
            except FileNotFoundError:
                del entries[position:]
            except OSError as error:
                entry["problem"] = error.strerror.lower()


def list_files(root, request):
    # A command may have removed the folder, or its permissions.
    with contextlib.suppress(FileExistsError):
        os.mkdir(root)
    os.chmod(root, 0o700)
    entries = []
    with opened(root, OPEN_FOLDER) as folder:
        list_folder(folder, b"", entries, request["maxEntries"])
    return entries


def read_file(root, request):
    with contextlib.suppress(FileNotFoundError), entry_at(root, request["path"]) as (folder, name):
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            return encode(os.readlink(name, dir_fd=folder)[: request["maxBytes"]])
        # O_NONBLOCK avoids a hang if the path has just become a FIFO.
        with opened(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, folder) as descriptor:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(errno.EINVAL, "it is not a file")
            with open(descriptor, "rb", closefd=False) as file:
                return encode(file.read(request["maxBytes"]))


def write_file(root, request):
    content = base64.b64decode(request["content"])
    with entry_at(root, request["path"]) as (folder, name):
        if request["kind"] == "folder":
            return os.mkdir(name, dir_fd=folder)
        if request["kind"] == "link":
            return os.symlink(content, name, dir_fd=folder)
        mode = 0o755 if request["executable"] else 0o644
        with opened(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, folder, mode) as descriptor:
            try:
                with open(descriptor, "wb", closefd=False) as file:
                    file.write(content)
            except OSError:
                # The next save would take half a file for a command's change.
                os.unlink(name, dir_fd=folder)
                raise


def remove_file(root, request):
    with contextlib.suppress(FileNotFoundError), entry_at(root, request["path"]) as (folder, name):
        is_folder = stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode)
        (os.rmdir if is_folder else os.unlink)(name, dir_fd=folder)


FILE_REQUESTS = {"list": list_files, "read": read_file, "write": write_file, "remove": remove_file}


# The supervisor of one instance


class Supervisor:
    def __init__(self, setup):
        self.top = os.path.join(os.path.expanduser("~"), os.fsdecode(setup["folder"].encode()), setup["instance"])
        self.files, self.home, self.session = (os.path.join(self.top, name) for name in ("files", "home", "session"))
        self.max_memory, self.silence = setup["maxMemoryBytes"], setup["silenceMs"] / 1000
        self.token, self.heard_at, self.is_connected = uuid.uuid4().hex, time.monotonic(), True
        self.commands, self.commands_lock, self.file_requests = [], threading.RLock(), queue.Queue()
        self.lock, self.notice = None, ""

    def take_over(self):
        """An earlier supervisor may not know yet that its connection is dead. It leaves when the token changes."""
        with open(self.session, "w") as file:
            file.write(self.token)
        self.wait_for_lock()

    def wait_for_lock(self):
        self.lock = os.open(self.top, OPEN_FOLDER)
        deadline = time.monotonic() + STOP_SECONDS
        while True:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.monotonic() > deadline:
                raise RuntimeError("the processes of an earlier connection could not be ended")
            time.sleep(0.02)

    def is_current(self):
        with contextlib.suppress(OSError), open(self.session) as file:
            return file.read(100) == self.token
        return False

    def destroy(self):
        """It writes nothing, because the disk may be full, and another worker may be removing the folder too."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.chmod(self.top, 0o700)
            with contextlib.suppress(OSError):
                os.unlink(self.session)
            self.wait_for_lock()
        # Python's own rmtree fails on a folder without permissions, and on a very deep tree.
        # Modes are changed only for what is left, because a file may be a hard link to one outside the folder.
        remove = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0" 2>/dev/null; rm -rf "$0"; }'
        subprocess.run(["/bin/sh", "-c", remove, self.top], check=True)

    def serve(self):
        for work in (self.read_requests, self.handle_files, self.send_heartbeats):
            in_thread(work)
        # This loop never waits for the network, so the limits hold whatever happens to the connection.
        while self.is_connected and time.monotonic() - self.heard_at < self.silence and self.is_current():
            with self.commands_lock:
                self.enforce_limits()
            time.sleep(TICK_SECONDS)
        # The lock is kept, so that no command starts and no reply claims a result.
        self.commands_lock.acquire()
        for command in self.commands:
            command.end()
        self.wait_for(self.commands)
        self.kill_strays()

    def enforce_limits(self):
        for command in self.commands:
            if command.is_ending or (command.is_running and time.monotonic() > command.deadline):
                command.end("time")
        live = [command for command in self.commands if not command.is_ending]
        table = process_table() if live else {}
        processes = {command: descendants(table, command.keeper.pid) for command in live}
        # Resident sizes are cheap to read, but count shared memory many times.
        if sum(sum(each.values()) for each in processes.values()) <= self.max_memory:
            return
        used = {command: sum(own_bytes(*each) for each in found.items()) for command, found in processes.items()}
        if sum(used.values()) > self.max_memory:
            largest = max(used, key=used.get)
            largest.end("memory")
            if not largest.is_running:
                self.notice = "[Background processes were ended, because they passed the memory limit.]\n"

    def wait_for(self, commands):
        for command in commands:
            try:
                command.keeper.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                raise RuntimeError("a process could not be ended") from None

    def send_heartbeats(self):
        while True:
            time.sleep(self.silence / 10)
            send({})

    def read_requests(self):
        try:
            parts = []
            for chunk in iter(lambda: sys.stdin.buffer.read1(1 << 20), b""):
                self.heard_at = time.monotonic()
                *lines, rest = chunk.split(b"\n")
                for line in lines:
                    self.dispatch(json.loads(b"".join(parts + [line])))
                    parts = []
                parts.append(rest)
        finally:
            self.is_connected = False

    def dispatch(self, request):
        kind = request.get("do")
        if kind in FILE_REQUESTS:
            self.file_requests.put(request)
        elif kind == "run":
            # Started here, so that an abort that follows finds it.
            in_thread(self.follow, self.start(request))
        elif kind == "stopBackground":
            in_thread(self.answer, request, self.stop_background)
        elif kind == "abort":
            with self.commands_lock:
                for command in self.commands:
                    if command.id == request["command"]:
                        command.end()

    def answer(self, request, work):
        try:
            reply = {"value": work()}
        except Exception as error:
            reply = {"error": str(error), "code": errno.errorcode.get(getattr(error, "errno", None))}
        # A folder that was taken away would look as if every file had been deleted.
        if not self.is_current():
            reply = {"error": "the instance's folder was removed"}
        send({"id": request["id"], **reply})

    def handle_files(self):
        for request in iter(self.file_requests.get, None):
            self.answer(request, lambda: FILE_REQUESTS[request["do"]](self.files, request))

    def start(self, request):
        # An earlier command may have removed it.
        with contextlib.suppress(OSError):
            os.mkdir(self.home, 0o700)
        path = os.environ.get("PATH", os.defpath)
        env = {"PATH": path, "HOME": self.home, "TMPDIR": self.home, "LANG": "C.UTF-8", **request["env"]}
        with self.commands_lock:
            command = Command({**request, "env": env, "cwd": self.files, "maxMemoryBytes": self.max_memory}, self.lock)
            self.commands.append(command)
        return command

    def follow(self, command):
        line = command.keeper.stdout.readline()
        command.keeper.stdout.close()
        result = json.loads(line) if line.endswith(b"\n") else {"output": ""}
        with self.commands_lock:
            command.is_running = False
            notice, self.notice = self.notice, ""
        if command.exceeded:
            result = {"output": result["output"], "exceeded": command.exceeded}
        reply = {"id": command.id, "value": {**result, "notice": notice}}
        if "exitCode" in result:
            in_thread(send, reply)
        if command.keeper.wait() != 0:
            self.kill_strays()
        with self.commands_lock:
            command.end()
            self.commands.remove(command)
        # A command that was ended gets its result only when its last process is gone.
        if "exitCode" not in result:
            send(reply)

    def kill_strays(self):
        """The processes of a keeper that was killed are handed to the supervisor."""
        for _ in range(STOP_SECONDS * 50):
            with self.commands_lock:
                if not kill_descendants([command.keeper.pid for command in self.commands]):
                    return
            time.sleep(0.02)

    def stop_background(self):
        with self.commands_lock:
            finished, table = [command for command in self.commands if not command.is_running], process_table()
            were_any = any(descendants(table, command.keeper.pid) for command in finished)
            for command in finished:
                command.end()
        self.wait_for(finished)
        return were_any


def boot_id():
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()
    return ""


def supervise(setup):
    supervisor, action = Supervisor(setup), setup["action"]
    if action == "destroy":
        supervisor.destroy()
    if action == "create":
        for folder in (supervisor.top, supervisor.files, supervisor.home):
            os.makedirs(folder, 0o700, exist_ok=True)
    exists = os.path.isdir(supervisor.top)
    if exists:
        supervisor.take_over()
    # The account's start-up files may have printed half a line.
    sys.stdout.buffer.write(b"\n")
    send({"longwatch": "ready", "exists": exists, "bootId": boot_id()})
    if exists:
        supervisor.serve()


def main():
    try:
        if not sys.platform.startswith("linux") or sys.version_info < (3, 8):
            raise RuntimeError("the host must run Linux, with Python 3.8 or later")
        prepare_process()
        setup = json.loads(sys.stdin.buffer.readline())
        (keep if setup.get("role") == "keeper" else supervise)(setup)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    # An ordinary exit would wait for a thread that is reading or writing.
    os._exit(0)


main()
