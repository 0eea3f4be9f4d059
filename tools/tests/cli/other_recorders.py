# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""other_recorders.py PERFAUX [TEST]: runs one test in the current folder, or lists them."""
import re
import struct
import subprocess
import sys
from pathlib import Path

from simulated import (BASE, BREAKPOINT, CALL, COLLISION, DATA_FAULT, FETCH_FAULT, IRQ, OVERWRITE,
                       PARTIAL, PID, PROGRAMS, RAW, WATCHPOINT, Machine, frames, write_program)

TESTS = {}
IN_DOUBT = "the mapping changed during the window"


def test(*variants):
    """Registers a test, once for each dictionary of Machine's options."""
    def register(function):
        for options in variants or [{}]:
            words = [("" if value else "no ") + name.replace("_", " ")
                     for name, value in options.items()]
            name = function.__name__.replace("_", " ") + (f" ({', '.join(words)})" * bool(words))
            TESTS[name] = lambda options=options: function(**options)
    return register


NO_CLOCK = [{}, {"per_thread": True, "times": False}]
ANY_CLOCK = NO_CLOCK + [{"clock": True}]


def run(machine, *words):
    Path("in.data").write_bytes(machine.data)
    done = subprocess.run([sys.argv[1], *words, "-i", "in.data", "--symfs", "."], text=True,
                          capture_output=True, timeout=60)
    print(done.stderr, file=sys.stderr)
    assert done.returncode in (0, 3)
    return done.stdout, done.stderr


def account(machine):
    """The bytes dropped by reason, after a check that no byte is left out."""
    text = run(machine, "script")[1]
    total, decoded, padding = re.search(r"(\d+) bytes of trace, (\d+) decoded(?:; (\d+))?",
                                        text).groups("0")
    dropped = {why: int(count) for count, why in re.findall(r"(\d+) bytes dropped: (.*)", text)}
    assert int(total) + int(padding) == machine.size
    assert int(decoded) + sum(dropped.values()) == int(total)
    return dropped


def ranges(machine):
    out = run(machine, "ranges", "-j1")[0]
    assert out == run(machine, "ranges", "-j3")[0]
    return [tuple(int(word, 16) for word in line.split()[:2]) for line in out.splitlines()]


def all_is_decoded(machine):
    assert machine.ranges and ranges(machine) == machine.ranges
    assert account(machine) == {}


def only_doubt_is_dropped(machine, certain):
    assert ranges(machine) == certain
    assert [IN_DOUBT in why for why in account(machine)] == [True]


def branches(machine, *words):
    """Each sample's branches, newest first."""
    out = run(machine, "script", "--itrace=L1024", "-F", "ip,brstack", *words)[0]
    return [[tuple(int(word, 16) for word in entry.split("/")[:2]) for entry in line.split()[1:]]
            for line in out.splitlines()]


def histories(machine):
    """The same, of only the samples that have any."""
    return [history for history in branches(machine) if history]


def lap_of_a(loops):
    return [(0x40011c, 0x400110), (0x40010c, 0x400118)] + [(0x400108, 0x400100)] * (loops - 1)


@test(*ANY_CLOCK)
def the_exec_that_turned_the_tracer_on_raises_no_doubt(**options):
    m = Machine(on_exec=True, **options)
    m.tid = 0
    m.map("/recorder")
    m.tid = PID
    m.start()
    m.exec("/a")
    m.lap("/a")
    m.publish()
    all_is_decoded(m)


@test(*NO_CLOCK)
def any_other_exec_from_unknown_code_does(**options):
    m = Machine(**options)
    m.start()
    m.lap("/twin")
    m.exec("/a")
    m.lap("/a")
    m.publish()
    m.ranges = []
    m.lap("/a")
    m.publish()
    only_doubt_is_dropped(m, m.ranges)


@test(*ANY_CLOCK)
def both_sides_of_an_exec_decode(**options):
    m = Machine(**options)
    m.map("/a")
    m.start()
    m.lap("/a")
    m.exec("/twin", 0x500000)
    m.lap("/twin", base=0x500000)
    m.publish()
    all_is_decoded(m)


@test(*NO_CLOCK)
def an_empty_aux_record_dates_what_follows(**options):
    m = Machine(**options)
    m.start()
    m.map("/twin")
    m.map("/a")
    m.publish()
    m.lap("/a")
    m.publish()
    all_is_decoded(m)


@test(*NO_CLOCK)
def text_over_data_or_over_nothing_raises_no_doubt(**options):
    m = Machine(**options)
    m.map("/twin")
    m.map("//anon", prot=3)
    m.start()
    m.map("/a", prot=1)
    m.map("/a")
    m.lap("/a")
    m.map("/b", 0x500000)
    m.lap("/b", base=0x500000)
    m.publish()
    all_is_decoded(m)


@test()
def the_vdso_in_a_hole_of_the_loader_raises_no_doubt():
    m = Machine(on_exec=True)
    write_program(Path("[vdso]"), "/a")
    m.start()
    m.exec("/ld.so", 0xffff00000000)
    m.map("[vdso]", 0xffff00000000)
    m.lap("/a", base=0xffff00000000)
    m.publish()
    all_is_decoded(m)


@test(*NO_CLOCK)
def a_change_after_the_trace_raises_no_doubt(**options):
    m = Machine(**options)
    m.map("/a")
    m.lap("/a")
    m.publish()
    m.map("/twin")
    all_is_decoded(m)


@test(*ANY_CLOCK)
def libraries_that_take_turns_at_one_address_are_told_apart(**options):
    m = Machine(**options)
    m.start()
    for turn in range(40):
        m.map("/a" if turn % 2 else "/b")
        m.lap("/a" if turn % 2 else "/b", 2 + 50 * turn)
    m.publish()
    all_is_decoded(m)
    counts = re.findall(r"(\d+) branches in (\S+)", run(m, "profile", "--format", "bolt")[1])
    assert sorted(counts) == [("19060", "/b"), ("20060", "/a")]


@test(*NO_CLOCK, {"clock": True, "other_clock": True})
def code_that_fits_the_same_trace_stays_in_doubt(**options):
    m = Machine(**options)
    m.map("/twin")
    m.lap("/twin")
    m.map("/a")
    m.lap("/a")
    m.publish()
    only_doubt_is_dropped(m, [])


@test()
def unless_timestamps_tell():
    m = Machine(clock=True)
    for path in "/twin", "/a", "/twin":
        m.map(path)
        m.lap(path)
    m.publish()
    all_is_decoded(m)


@test()
def a_rival_that_is_missing_cannot_be_ruled_out():
    m = Machine()
    m.map("/gone")
    m.lap("/twin")
    m.map("/a")
    m.lap("/a")
    m.publish()
    only_doubt_is_dropped(m, [])


@test()
def a_jit_image_names_the_anonymous_code_under_it():
    m = Machine(other_clock=True)
    write_program(Path("jitted-70-1.so"), "/a")
    m.map("//anon", prot=7)
    m.map("/jitted-70-1.so", prot=0o100600)
    m.lap("/a")
    m.publish()
    all_is_decoded(m)


@test()
def jit_code_that_shares_an_address_needs_times():
    m = Machine(per_thread=True, times=False)
    for number, path in enumerate(["/a", "/twin"]):
        write_program(Path(f"jitted-70-{number}.so"), path)
        m.map(f"/jitted-70-{number}.so", prot=0o100600)
    m.start()
    m.lap("/a")
    m.publish()
    assert ranges(m) == []


@test(*NO_CLOCK)
def a_copy_of_a_ring_is_dated_by_its_aux_records(**options):
    m = Machine(**options)
    ring = b""
    for path in "/b", "/twin", "/a":
        m.map(path)
        m.start()
        m.ranges = m.ranges if path == "/a" else []
        m.lap(path)
        ring += m.trace
        m.claim(len(m.take()), RAW | OVERWRITE)
    m.save(ring[20:], 20)
    m.map("/b")
    assert ranges(m) == m.ranges
    assert list(account(m)) == ["no sync in the window"]


@test(*NO_CLOCK)
def and_decodes_with_none(**options):
    m = Machine(on_exec=True, **options)
    m.exec("/a")
    for offset in 0, 4096:
        m.lap("/a")
        m.save(m.take(), offset)
    all_is_decoded(m)


@test({}, {"periodic_syncs": False})
def long_trace_is_whole_however_it_is_sliced(periodic_syncs=True):
    m = Machine()
    m.sync_period = 1000 if periodic_syncs else 10**9
    m.map("/a")
    for loops in range(300):
        m.lap("/a", 2 * loops + 1)
    m.publish()
    all_is_decoded(m)


@test()
def a_partial_record_loses_only_its_end():
    m = Machine()
    m.map("/a")
    for flag in PARTIAL, COLLISION, 0:
        m.lap("/a")
        m.publish(RAW | flag)
    all_is_decoded(m)


@test()
def trace_ids_repeat_across_sinks():
    m = Machine(cpus=144, clock=True)
    m.map("/a")
    for m.cpu in 0, 1, 96, 97:
        m.announce(0x10 + m.cpu % 2, 7 + m.cpu // 96)
    for first in 96, 0:
        m.cpu = first + 1
        m.sample(m.lap("/a", 2 + first, interrupt=True))
        m.stamp()
        m.cpu = first
        m.publish(0, frames((0x11, m.take())))
    assert branches(m) == [lap_of_a(98), lap_of_a(2)]
    assert account(m) == {}


@test()
def a_cpu_that_never_traced_yields_its_trace_id():
    # Before Linux 6.3 no record names an ID, and those of CPUs 0 and 64 share their 7 bits.
    m = Machine(cpus=80, clock=True)
    m.map("/a")
    m.cpu = 64
    m.start()
    m.sample(m.lap("/a", interrupt=True))
    m.stamp()
    m.cpu = 1
    m.publish(0, frames((0x10, m.take())))
    assert branches(m) == [lap_of_a(3)]


@test()
def trace_that_names_no_cpu_decodes_if_the_cores_all_write_alike():
    def with_second_core(trcidr0, trcidr1):
        m = Machine(cpus=2, per_thread=True, times=False, names_cpus=False)
        before, _, after = m.data.rpartition(struct.pack("<2Q", 0x28000221, 0x4100fff0))
        m.data = before + struct.pack("<2Q", trcidr0, trcidr1) + after
        m.map("/a")
        m.lap("/a")
        m.publish()
        return m

    # Another designer's, of another revision, with more trace events.
    all_is_decoded(with_second_core(0x28000e21, 0x5100fff2))
    # Without COMMOPT, a cycle count has another layout.
    assert "trace units differ" in "".join(account(with_second_core(0x08000221, 0x4100fff0)))


@test()
def bytes_that_give_nothing_are_counted_by_their_reason():
    m = Machine(cpus=2)
    m.map("/a")
    m.map("/gone", 0x500000)
    m.lap("/a", 500)
    m.lap("/a", 2000, base=0x500000)
    m.lap("/a", 500)
    m.publish(trace=b"\xf7" * 300 + m.take())
    m.save(b"\xf7" * 40, m.offsets[0] + 64)
    m.cpu = 1
    m.publish(0, frames((0x33, b"\xf7" * 140)))
    dropped = account(m)
    assert 2000 < dropped.pop("missing binary: /gone") < 2064
    assert dropped == {"no sync in the window": 300,
                       "not decoded: no AUX record published it": 40,
                       "trace that we cannot decode: no CPU is known to have its trace ID": 140}


@test()
def only_the_largest_reasons_are_shown():
    m = Machine()
    m.sync_period = 10**9
    for number in range(30):
        m.map(f"/gone{number}", BASE + 0x1000 * number)
        m.lap("/a", 10 * number + 1, base=BASE + 0x1000 * number)
    m.publish()
    assert list(account(m)) == [f"missing binary: /gone{number}" for number in range(29, 21, -1)
                                ] + ["22 other reasons"]


@test(*NO_CLOCK)
def order_places_samples_in_trace_with_no_clock(**options):
    m = Machine(**options)
    m.map("/a")
    m.start()
    for loops in 2, 3, 4:
        m.sample(m.lap("/a", loops, interrupt=True))
    m.publish()
    assert [stack[:loops + 1] for loops, stack in zip((2, 3, 4), branches(m))] == [
        lap_of_a(loops) for loops in (2, 3, 4)]
    assert [len(stack) for stack in branches(m)] == [3, 4, 5]


@test()
def even_after_a_wrap_that_hides_the_first():
    m = Machine()
    m.map("/a")
    m.map("/b", 0x500000)
    m.sample(m.lap("/b", base=0x500000, interrupt=True))
    unsynced = m.take()[20:]
    m.sample(m.lap("/a", interrupt=True))
    m.publish(trace=unsynced + m.take())
    assert branches(m) == [[], lap_of_a(3)]


@test()
def and_says_what_would_help_where_it_cannot():
    m = Machine()
    m.map("/a")
    m.lap("/a", interrupt=True)
    m.sample(m.lap("/a", interrupt=True))
    m.publish()
    assert branches(m) == [[]]
    assert "record with perf record -T" in run(m, "script")[1]


TAKEN_IN = [("breakpoint", BREAKPOINT), ("watchpoint", WATCHPOINT), ("page-faults", DATA_FAULT),
            ("page-faults", FETCH_FAULT), ("major-faults", DATA_FAULT), ("tracepoint", CALL)]


@test()
def a_payload_ends_at_the_kind_of_exception_that_its_event_raises():
    for event, own in TAKEN_IN + [("cycles", IRQ)]:
        m = Machine(aux_samples=True, event=event)
        m.map("/a")
        other = WATCHPOINT if own in (IRQ, BREAKPOINT) else IRQ if own == CALL else BREAKPOINT
        for exception in own, other:
            m.sample(m.lap("/a", exception=exception), m.take())
        assert branches(m) == [lap_of_a(3), []], event


@test(*ANY_CLOCK)
def so_does_continuous_trace(**options):
    for event, own in TAKEN_IN:
        m = Machine(event=event, **options)
        m.map("/a")
        m.start()
        for loops in 2, 3, 4:
            m.lap("/a", 9, interrupt=True)
            m.sample(m.lap("/a", loops, exception=own))
        m.lap("/a", interrupt=True)
        m.publish()
        # Their handlers may sleep first, so only a clock can place them.
        placed = options.get("clock") or event not in ("major-faults", "tracepoint")
        assert [stack[:loops + 1] for loops, stack in zip((2, 3, 4), branches(m))] == [
            lap_of_a(loops) if placed else [] for loops in (2, 3, 4)], event


@test()
def order_does_not_give_a_late_sample_the_next_fault():
    m = Machine(event="page-faults")
    m.map("/a")
    m.start()
    ip = m.lap("/a", 2, exception=DATA_FAULT)
    m.publish()
    m.sample(ip)
    m.sample(m.lap("/a", 3, exception=DATA_FAULT))
    m.lap("/a", 4, exception=DATA_FAULT)
    m.publish()
    assert branches(m) == [[], []]


@test()
def a_fault_that_slept_is_not_taken_for_that_of_another_task():
    def history(slept):
        m = Machine(aux_samples=True, event="major-faults", ids=False, cpu_wide=True,
                    switches=True)
        m.map("/a")
        m.switch()
        ip = m.lap("/a", exception=DATA_FAULT)
        if slept:
            m.switch(out=True)
            m.lap("/a", 5, exception=DATA_FAULT)
            m.switch()
        m.sample(ip, m.take())
        return branches(m)

    assert history(slept=False) == [lap_of_a(3)]
    assert history(slept=True) == [[]]


@test()
def trace_is_not_joined_across_a_stay_on_another_cpu():
    def leaps(away):
        m = Machine(cpus=2, cpu_wide=True, switches=True)
        m.map("/a")
        m.switch()
        m.sample(m.lap("/a", interrupt=True))
        m.lap("/a")
        for m.cpu in away, 0:
            m.switch()
        m.lap("/a")
        m.sample(m.lap("/a", interrupt=True))
        m.publish()
        return sum(0 in branch for branch in branches(m)[1])

    # Each lap starts anew, as a signal handler would.
    assert (leaps(away=0), leaps(away=1)) == (4, 0)


@test()
def switch_records_can_stand_in_for_context_ids():
    def decoded(switches):
        m = Machine(ids=False, switches=switches)
        m.map("/a")
        m.tid = PID + 1
        m.map("/twin", pid=PID + 1)
        m.tid = PID
        m.start()
        m.lap("/a")
        m.publish()
        return ranges(m) == m.ranges, len(ranges(m))

    assert decoded(switches=True)[0] and decoded(switches=False) == (False, 0)


@test()
def a_payload_is_not_read_against_code_that_was_mapped_later():
    m = Machine(aux_samples=True)
    m.map("/twin")
    m.lap("/twin", 5)
    m.map("/a")
    m.ranges = []
    m.sample(m.lap("/a", 2, interrupt=True), m.take())
    assert branches(m, "--itrace=GL1024", "-G")[0][:3] == lap_of_a(2)
    only_doubt_is_dropped(m, m.ranges)


@test()
def a_sample_in_an_untraced_kernel_keeps_its_own_address():
    m = Machine(aux_samples=True)
    m.map("/a")
    m.lap("/a")
    m.sample(0xffff800000001000, m.take())
    assert run(m, "script", "--itrace=G", "-F", "ip")[0].split() == ["ffff800000001000", "400114"]


@test()
def report_and_script_agree_on_which_samples_have_history():
    m = Machine(aux_samples=True)
    m.map("/a")
    m.map("/gone", 0x500000)
    m.lap("/a")
    m.sample(m.lap("/a", base=0x500000, interrupt=True), m.take())
    m.sample(m.lap("/a", interrupt=True), m.take())
    for command in "script", "report":
        text = run(m, command)[1]
        assert "2 samples, 1 with history" in text and "1 without: missing binary: /gone" in text


def main():
    if len(sys.argv) == 2:
        print("\n".join(TESTS))
    else:
        for program in PROGRAMS:
            write_program(Path(program[1:]), program)
        TESTS[sys.argv[2]]()


if __name__ == "__main__":
    main()
