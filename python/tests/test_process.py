"""The module as a citizen of its process."""

import inspect
import multiprocessing
import re
import signal
import subprocess
import sys
import threading
import time
import typing

import pytest
from conftest import ROOT, command

import roofline
from roofline._keywords import _CHOICES

# Hours of work.
ENDLESS = {"engine": "cpu-per-bar", "lengths": "5000..9000"}
PATIENCE_SECONDS = 60


def test_ctrl_c_stops_a_call_and_the_next_one_works(request):
    # A background job starts with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    pending, deadline = [signal.SIGINT], time.monotonic() + PATIENCE_SECONDS

    def interrupt(doing, share):
        assert time.monotonic() < deadline, "the signal did not stop the call"
        if pending:
            # Another thread can run only if the call has let go of the GIL.
            threading.Thread(target=signal.raise_signal, args=[pending.pop()]).start()

    with pytest.raises(KeyboardInterrupt):
        roofline.backtest(**ENDLESS, threads=1, progress=interrupt)
    # The same one thread, which a job that had not stopped would still hold.
    assert roofline.backtest(lengths=6, threads=1).combos.trades[0] == 57_029


def trades(length):
    return int(roofline.backtest(lengths=length).combos.trades[0])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_forked_child_has_threads_of_its_own():
    expected = trades(6)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(trades, [6]).get(60) == expected


def test_the_command_keeps_its_exit_status_and_needs_no_pandas():
    assert command("backtest", "--folds", 0).returncode == 2
    assert command("--version").stdout.strip() == f"roofline {roofline.__version__}"
    code = "import sys, roofline.__main__; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_stubs_match_the_native_module():
    checked = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "roofline._native"], capture_output=True, text=True, cwd=ROOT / "python"
    )
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("name", ["backtest", "sweep", "ladder", "roofs"])
def test_every_flag_is_a_keyword_with_the_same_choices(name):
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)(.*?)(?=^ +-\w,|^ +--|\Z)", command(name, "-h").stdout, re.S | re.M)
    keywords = {keyword.rstrip("_") for keyword in inspect.signature(getattr(roofline, name)).parameters}
    assert {flag.replace("-", "_") for flag, _ in flags} - keywords <= {"format", "help", "verbose"} and len(flags) > 30
    for flag, text in flags:
        for choices in re.findall(r"\[possible\s+values:(.*?)]", text, re.S) if flag != "format" else []:
            assert set(choices.replace(",", " ").split()) == set(typing.get_args(_CHOICES[flag.replace("-", "_")])), (
                flag
            )


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)


def test_the_walkthrough_runs_and_the_readme_shows_its_start(tmp_path):
    walkthrough = "\n".join(blocks("docs/walkthrough.md"))
    assert walkthrough.startswith(blocks("README.md")[0])
    (tmp_path / "walkthrough.py").write_text(walkthrough)
    ran = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "walkthrough.py"], capture_output=True, text=True, cwd=tmp_path
    )
    assert ran.returncode == 0, ran.stderr
    assert all(words in ran.stdout for words in ("p = ", "fp32 moves", "the best CPU engine"))
