"""A program under `gpuferry run` cannot tell, by its process, signals or streams."""

import ctypes
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from launcher import BUILT, COMMAND, LauncherTest, execute, main, run

PYTHON = sys.executable, "-S", "-c"
PR_SET_CHILD_SUBREAPER = 36


def start(*words, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([COMMAND, "run", *words], text=True, **{**pipes, **options})


class Process(LauncherTest):
    def assert_same(self, *words, **options):
        alone = execute(*words, **options)
        _, launched = self.report(*words, **options)
        self.assertEqual((launched.stdout, launched.stderr), (alone.stdout, alone.stderr))
        return alone.stdout

    def test_arguments_input_and_exit_status_pass_through(self):
        script = 'cat; printf "[%s]" "$@"; exit 7'
        result = run("sh", "-c", script, "sh", "a b", "--help", "", "$HOME", input="in")
        self.assertEqual((result.returncode, result.stdout), (7, "in[a b][--help][][$HOME]"))
        self.assertIn("no CUDA copy", result.stderr)

    def test_what_cannot_run_is_refused(self):
        result = run("no such program")
        self.assertEqual((result.returncode, result.stderr.count("\n")), (127, 1))
        self.assertEqual(run("/").returncode, 126)
        self.assertIn("no program was named", run().stderr)
        self.assertIn("together", run("--always", "--report-only", "true").stderr)
        self.assertIn("cannot write", run("--report", "/no/such/file", "true").stderr)
        self.assertIn("needs a file", run("--report", "-", "true").stderr)

    def test_a_launch_that_fails_changes_no_file(self):
        files = {"old.json": "{}", "data.csv": "1,2", "train.py": "print(1)", "bad": "#!/no/sh"}
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text)
                Path(folder, name).chmod(0o644 if name == "data.csv" else 0o755)
            for words, status in [
                (["./train.py", "data.csv"], 2),
                (["./train.py", "true"], 2),
                (["--", "true"], 2),
                (["--always", "true"], 2),
                (["data.csv", "no such program"], 127),
                (["old.json", "./data.csv"], 126),
                (["old.json", "./bad"], 127),
                (["new.json", "./bad"], 127),
            ]:
                self.assertEqual(run("--report", *words, cwd=folder).returncode, status, words)
                found = {path.name: path.read_text() for path in Path(folder).iterdir()}
                self.assertEqual(found, files, words)

    def test_a_report_replaces_all_of_a_longer_file(self):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_text("x" * 100_000)
            run("--report", file.name, "true")
            self.assertTrue(json.load(file)["final"])

    def test_the_command_becomes_the_program(self):
        with start("sh", "-c", "echo $$ $PPID") as process:
            self.assertEqual(process.communicate()[0], f"{process.pid} {os.getpid()}\n")

    def test_masks_handlers_and_descriptors_are_inherited(self):
        def prepare():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGUSR1])
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            os.close(0)

        status = "grep", "-E", "^(Sig[PBI]|Shd|Threads)", "/proc/self/status"
        self.assertIn("SigBlk:\t0000000000010200", self.assert_same(*status, preexec_fn=prepare))
        self.assert_same("ls", "/proc/self/fd", preexec_fn=prepare)

    def test_it_has_no_child_to_wait_for_even_if_it_adopts_orphans(self):
        script = "import os\ntry: os.wait()\nexcept ChildProcessError: print('none')"
        for adopts in 0, 1:

            def prepare(adopts=adopts):
                ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, adopts, 0, 0, 0)

            self.assertEqual(self.assert_same(*PYTHON, script, preexec_fn=prepare), "none\n")

    def test_a_signal_to_the_group_arrives_once(self):
        script = """if True:
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
            print(flush=True)
            signal.sigwait([signal.SIGRTMIN])
            print(signal.sigtimedwait([signal.SIGRTMIN], 0.2))"""
        with start(*PYTHON, script, start_new_session=True) as process:
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGRTMIN)  # which would queue a second
            self.assertEqual(process.communicate()[0], "None\n")

    def test_a_killed_group_still_gets_its_report(self):
        with start("sh", "-c", "echo; read line", start_new_session=True) as process:
            process.stdout.readline()
            os.killpg(process.pid, signal.SIGKILL)
            self.assertIn("no CUDA copy", process.stderr.read())  # before it is reaped
            self.assertEqual(process.wait(), -signal.SIGKILL)

    def test_the_parent_sees_it_stop_and_go_on(self):
        with start("sh", "-c", "kill -STOP $$; echo on") as process:
            self.assertTrue(os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]))
            process.send_signal(signal.SIGCONT)
            self.assertEqual(process.communicate()[0], "on\n")

    def test_it_has_the_terminal_and_its_interrupt(self):
        script = 'trap "exit 9" INT; test -t 0 && echo ready; while :; do sleep 0.02; done'
        child, terminal = pty.fork()
        if child == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execv(COMMAND, [COMMAND, "run", "sh", "-c", script])
        self.assertIn(b"ready", os.read(terminal, 100))
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 9)
        os.close(terminal)

    def test_a_stream_that_it_closes_is_closed(self):
        with start("sh", "-c", "exec >&-; read line") as process:
            self.assertEqual(process.stdout.read(), "")
            process.communicate("\n")
        with start("--report=/dev/null", "sh", "-c", "exec 2>&-; read line") as process:
            self.assertEqual(process.stderr.read(), "")
            process.stdin.close()

    def test_the_report_is_whole_when_the_command_returns(self):
        ends = ["true"], ["sh", "-c", "exit"], [*PYTHON, "import os; os._exit(0)"]
        for words in ends * 3:
            with tempfile.NamedTemporaryFile() as file:
                subprocess.run([COMMAND, "run", "--report", file.name, *words], check=True)
                self.assertTrue(json.load(file)["final"], words)

    def test_the_report_follows_output_that_goes_to_the_same_file(self):
        for options, ending in ([], "could see\n"), (["--report=/dev/stdout"], "}\n"):
            with tempfile.TemporaryFile("w+") as file:
                words = COMMAND, "run", *options, "seq", "3"
                subprocess.run(words, stdout=file, stderr=file, check=True)
                file.seek(0)
                self.assertRegex(file.read(), f"(?s)^1\n2\n3\n[^\n].*{ending}$")

    def test_buffered_streams_are_flushed_in_their_own_order(self):
        script = """if True:
            import ctypes
            c = ctypes.CDLL(None)
            c.fdopen.restype = ctypes.c_void_p
            c.fputs(b"other ", ctypes.c_void_p(c.fdopen(c.dup(1), b"w")))
            c.printf(b"standard ")
            c.exit(0)"""
        self.assert_same(*PYTHON, script, env={"PYTHONUNBUFFERED": ""})

    def test_nothing_else_has_its_arguments_or_stays_behind(self):
        def named(text):
            return [path for path in Path("/proc").glob("[0-9]*") if text in read(path / "cmdline")]

        def read(path):
            try:
                return path.read_text(errors="replace")
            except OSError:
                return ""

        mark = f"mark-{os.getpid()}"
        with start("sh", "-c", "echo $GPUFERRY_RUN; read line", mark) as process:
            reporter = Path(process.stdout.readline().split()[-1])
            self.assertEqual(named(mark), [Path(f"/proc/{process.pid}")])
            self.assertTrue(reporter.exists())
            process.communicate("\n")
        deadline = time.monotonic() + 30
        while os.path.exists(reporter):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_a_driver_that_is_not_loaded_is_not_found(self):
        script = """if True:
            import ctypes
            names = "cuMemcpy", "clEnqueueReadBuffer"
            print([hasattr(ctypes.CDLL(None), name) for name in names],
                  [hasattr(ctypes.CDLL("", handle=0), name) for name in names])"""
        self.assertEqual(self.assert_same(*PYTHON, script), "[False, False] [False, False]\n")

    def test_a_program_with_address_sanitizer_starts(self):
        self.assertEqual(self.assert_same(BUILT / "sanitized_program"), "ran\n")
        words = "env", "ASAN_OPTIONS=detect_leaks=0", BUILT / "sanitized_program"
        self.assertEqual(self.assert_same(*words), "ran\n")

    def test_it_works_from_a_folder_with_a_space_even_after_the_program_has_ended(self):
        with tempfile.TemporaryDirectory(suffix=" a:b") as folder:
            for name in "gpuferry", "libgpuferry.so.0", "libgpuferry-preload.so":
                shutil.copy(Path(COMMAND).with_name(name), folder)
            late = "echo $LD_PRELOAD; (sleep 0.2; grep -c gpuferry-preload /proc/self/maps) &"
            words = Path(folder, "gpuferry"), "run", "--report=/dev/null", "sh", "-c", late
            result = execute(*words, env={"LD_LIBRARY_PATH": ""})
        link, mappings = result.stdout.split()
        os.unlink(link)
        self.assertEqual(result.stderr, "")
        self.assertGreater(int(mappings), 0)


main()
