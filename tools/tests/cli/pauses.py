# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
"""Which run of trace a pause ended, where there is no clock and all end at one address.

It is run as other_recorders.py is.
"""
from other_recorders import TESTS, branches, histories, lap_of_a, main, test
from simulated import CALL, COLLISION, IRQ, KERNEL, LOST, OVERWRITE, PID, RAW, WATCHPOINT, Machine

TESTS.clear()
IP = 0x400110  # where a lap of /a is interrupted
SWITCH_OUT = 14, b"", 1 << 13  # for Machine.add(), as a thread's own events record it


def as_perf_records(**options):
    """It keeps every resume, and every pause, even of a trace that was off."""
    m = Machine(pauses=True, resumes=True, **options)
    m.map("/a")
    return m


def resumes_and_pauses(m, loops):
    m.resume()
    m.sample(m.lap("/a", loops, interrupt=True))


@test({"periodic_sync": True}, {"periodic_sync": False}, {"periodic_sync": True, "twice": True})
def a_pause_does_not_take_an_interrupt_in_the_middle_of_its_run(periodic_sync, twice=False):
    m = Machine(pauses=True)
    m.map("/a")
    ip = m.lap("/a", 9, interrupt=True)
    if periodic_sync:
        m.synced_at = None
    m.enter(ip)
    m.leave(IRQ if twice else CALL, ip + 4)
    if twice:
        m.synced_at = None
        m.enter(ip + 4)
        m.leave(CALL, ip + 4)
    m.sample(m.lap("/a", 2, interrupt=True))
    m.publish()
    history = branches(m)[0]
    assert history[:3] == ([] if periodic_sync else lap_of_a(2)) and history[:4] != lap_of_a(3)


@test()
def but_runs_that_resume_elsewhere_are_plain_even_if_all_end_at_one_address():
    m = Machine(pauses=True)
    m.map("/a")
    for loops in 2, 3:
        m.sample(m.lap("/a", loops, interrupt=True))
        m.synced_at = None
    m.lap("/a", 9, interrupt=True)
    m.publish()
    assert branches(m) == [lap_of_a(2), lap_of_a(3)]


@test({"wrapped": True}, {"hole": True}, {})
def the_first_pause_does_not_take_the_first_run_that_is_left(wrapped=False, hole=False):
    m = Machine(pauses=True)
    m.map("/a")
    m.start()
    runs = []
    for loops in 2, 3, 4:
        m.sample(m.lap("/a", loops, interrupt=True))
        run = m.take()
        runs.append(run + b"\x70" * (-len(run) % 8))
    trace, lost = b"".join(runs), len(runs[0]) * (wrapped or hole)
    m.claim(len(trace), RAW | OVERWRITE * wrapped)
    m.save(trace[lost:], lost)
    assert histories(m) == ([] if lost else [lap_of_a(2), lap_of_a(3), lap_of_a(4)])


@test({}, {"watchpoint": True}, {"tracepoint": True})
def nor_the_first_that_has_a_sync(watchpoint=False, tracepoint=False):
    event, exception = (("watchpoint", WATCHPOINT) if watchpoint else
                        ("tracepoint", CALL) if tracepoint else ("cycles", IRQ))
    m = Machine(pauses=True, event=event)
    m.map("/a")
    m.start()
    m.lap("/a", 9, interrupt=True)
    # The buffer wraps in the middle of a run.
    m.publish(RAW | COLLISION)
    m.synced_at = 0
    for loops in 2, 3, 4:
        m.sample(m.lap("/a", loops, exception=exception))
        m.synced_at = None
    m.publish()
    assert histories(m) == ([] if tracepoint else [lap_of_a(3), lap_of_a(4)])


@test({}, {"cpu_wide": True})
def a_pause_of_a_trace_that_is_known_to_be_off_costs_no_history(cpu_wide=False):
    m = as_perf_records(cpu_wide=cpu_wide)
    resumes_and_pauses(m, 2)
    m.tid += cpu_wide
    m.sample(IP)
    m.tid = PID
    resumes_and_pauses(m, 3)
    m.publish()
    assert histories(m) == [lap_of_a(2), lap_of_a(3)]


@test({"started_paused": False}, {"started_paused": True})
def a_pause_before_any_resume_may_end_a_run(started_paused):
    m = as_perf_records()
    m.sample(IP if started_paused else m.lap("/a", 2, interrupt=True))
    resumes_and_pauses(m, 3)
    m.publish()
    assert histories(m) == [lap_of_a(3)] * started_paused


@test({"saw_exec": True}, {"saw_exec": False})
def but_not_if_the_file_shows_that_the_tracer_has_been_paused_from_the_start(saw_exec):
    m = Machine(pauses=True, resumes=True, on_exec=True, starts_paused=True, event="tracepoint")
    (m.exec if saw_exec else m.map)("/a")
    m.sample(IP + 4)
    m.resume()
    m.sample(m.lap("/a", 3))
    m.publish()
    assert histories(m) == [lap_of_a(3)] * saw_exec


@test()
def a_pause_in_doubt_costs_only_what_order_cannot_prove_after_it():
    m = as_perf_records()
    m.map("/a", 0x500000)
    for loops in 2, 3, 4:
        resumes_and_pauses(m, loops)
    m.resume(IP)
    m.sample(m.lap("/a", 5, interrupt=True))
    resumes_and_pauses(m, 6)
    m.resume()
    m.sample(m.lap("/a", 7, 0x500000, interrupt=True))
    m.publish()
    assert [len(history) - 1 for history in histories(m)] == [2, 3, 4, 7]


@test()
def and_nothing_in_the_next_fragment():
    m = as_perf_records(event="tracepoint")
    m.sample(IP + 4)
    m.start()
    m.resume()
    m.sample(m.lap("/a", 3))
    m.publish()
    assert histories(m) == [lap_of_a(3)]


@test({"lost": True}, {"other_thread": True}, {"other_cpu": True})
def a_pause_may_end_a_run_though_the_last_record_here_is_a_pause(lost=False, other_thread=False,
                                                                 other_cpu=False):
    m = as_perf_records(cpus=2, per_thread=other_cpu)
    if other_thread:
        m.resume()
        m.tid += 1
    resumes_and_pauses(m, 2)
    m.publish()
    m.tid = PID
    if lost:
        m.add(*LOST)
    if other_cpu:
        m.cpu = 1
        m.resume()
        m.cpu = 0
    m.start()
    m.sample(m.lap("/a", 3, interrupt=True))
    resumes_and_pauses(m, 4)
    m.publish()
    assert histories(m) == [lap_of_a(2)]


@test({"logs_starts": True}, {"logs_starts": False})
def a_pause_after_the_resume_of_another_thread_may_end_none(logs_starts):
    m = as_perf_records()
    m.resume()
    m.tid += 1
    if logs_starts:
        m.start()
    m.sample(IP)
    resumes_and_pauses(m, 3)
    m.lap("/a", 5, interrupt=True)
    m.publish()
    assert branches(m)[1] == []


@test()
def a_run_may_be_lost_whole_before_a_pause_of_a_trace_that_is_off():
    m = as_perf_records()
    resumes_and_pauses(m, 2)
    m.synced_at = None
    m.lap("/a", 3, interrupt=True)
    m.add(*LOST)
    m.sample(IP - 4)
    resumes_and_pauses(m, 4)
    m.publish()
    assert branches(m)[-1] == []


@test()
def a_pause_in_doubt_may_have_a_run_that_ends_elsewhere():
    m = as_perf_records()
    m.sample(m.lap("/a", 2, interrupt=True) - 4)
    resumes_and_pauses(m, 4)
    m.publish()
    assert histories(m) == []


@test({"on": True}, {"on": False}, {"on": True, "logs_starts": False})
def a_thread_may_come_back_with_the_tracer_of_a_sibling(on, logs_starts=True):
    m = as_perf_records()
    for m.tid in PID + 1, PID:
        m.start()
        resumes_and_pauses(m, 2)
        if on == (m.tid != PID):
            m.resume()
            m.lap("/a", 8)
        m.publish()
    if logs_starts:
        m.start()
    else:
        m.add(*SWITCH_OUT)
    m.sample(m.lap("/a", 3, interrupt=True) if on else IP)
    resumes_and_pauses(m, 4)
    m.publish()
    assert histories(m) == [lap_of_a(2)] * 2 + [lap_of_a(4)] * (not on)


@test({"same_interrupt": True}, {"same_system_call": True}, {"switched_in": True})
def a_pause_before_any_traced_code_has_run_takes_no_run(same_interrupt=False,
                                                        same_system_call=False, switched_in=False):
    m = as_perf_records()
    m.start()
    m.resume(IP if same_interrupt else KERNEL - 64 if same_system_call else IP - 4)
    if switched_in:
        m.lap("/a", 9)
        m.publish()
        m.start()
    m.sample(IP if same_interrupt else KERNEL)
    resumes_and_pauses(m, 3)
    m.publish()
    assert branches(m) == [[], [], [], lap_of_a(3)]


@test()
def but_in_a_kernel_that_is_traced_every_pause_has_a_run():
    m = as_perf_records(kernel=True)
    m.resume(KERNEL - 64)
    m.lap("/a", 2)
    m.sample(KERNEL)
    m.publish()
    assert branches(m)[1][-3:] == lap_of_a(2)


@test()
def a_lone_thread_with_a_tracer_on_each_cpu_finds_each_as_it_left_it():
    m = as_perf_records(cpus=2)
    m.start()
    m.resume()
    m.lap("/a", 9)
    m.publish()
    m.cpu = 1
    m.start()
    m.sample(IP - 4)
    m.cpu = 0
    m.start()
    m.sample(m.lap("/a", 2, interrupt=True))
    resumes_and_pauses(m, 3)
    m.publish()
    assert histories(m) == [lap_of_a(2), lap_of_a(3)]


main()
