#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=dash
#
# guest.sh PART: makes the recordings that ../record.sh judges. Each attempt
# leaves NAME.out, NAME.err and NAME.status, and perhaps NAME.data.

try()
{
	local name=$1

	shift
	"$@" >"$name.out" 2>"$name.err"
	echo $? >"$name.status"
}

# record NAME ARGUMENT..., through $through if that is set.
record()
{
	local name=$1

	shift
	# shellcheck disable=SC2086
	try "$name" $through perfaux record -N -o "$name.data" "$@"
}

# What record and doctor both say.
consult()
{
	local name=$1

	shift
	record "$name" "$@" -- true
	# shellcheck disable=SC2086
	try "$name.doctor" $through perfaux doctor "$@"
}

nobody()
{
	HOME=/root workload nobody "$@"
}

without_locked_memory()
{
	(ulimit -l 0 && nobody "$@")
}

# start NAME ARGUMENT...: sets $recorder once the recording is under way.
start()
{
	local name=$1

	shift
	perfaux record -N -o "$name.data" "$@" >"$name.out" 2>"$name.err" &
	recorder=$!
	until [ -e "$name.data" ] || ! kill -0 $recorder; do usleep 20000; done
}

await()
{
	wait "$recorder"
	echo $? >"$1.status"
}

# interrupt NAME SIGNAL ARGUMENT...
interrupt()
{
	local name=$1 signal=$2

	shift 2
	start "$name" -c 250007 "$@"
	if [ "$1" = -a ]; then workload 5; else : <ready; fi
	usleep 500000
	kill "-$signal" $recorder
	await "$name"
}

attach()
{
	local name=$1

	shift
	workload 5 waiting &
	: <ready
	start "$name" -c 250007 "$@" -p $!
	: >go
	await "$name"
}

drivers()
{
	consult no-pmu
	modprobe coresight
	consult no-unit
	modprobe coresight-etm4x
	consult no-trbe
	modprobe coresight-trbe
	consult good
}

targets()
{
	try default perfaux record -o default.data -- workload 30
	record threads -c 250007 --aux-sample=4096 -g -- workload 5 threads
	record children -c 250007 -- sh -c 'workload 5 && workload 5; exit 42'
	record per-thread -c 250007 --per-thread -- sh -c 'workload 5; exec workload 5'
	record system -c 250007 -a -- workload 5 threads
	record cpu -c 250007 -C 1 -- workload 5 threads
	attach pid
	attach pid-per-thread --per-thread
	through='unshare -p -f' record namespace -c 250007 -- workload 5
}

modes()
{
	record paused -c 250007 --mode pause-resume -- workload 5 threads
	record continuous -c 250007 --mode continuous -- workload 5 threads
	record no-samples -e none -- workload 1
	record clock -c 250007 -e cpu-clock --return-stack --trace-timestamps -- workload 5
	record instructions -c 250007 -e instructions:u --branch-broadcast -- workload 5
	record kernel -c 250007 --kcore -- dd if=/dev/zero of=/dev/null bs=1 count=3000
}

endings()
{
	echo precious >missing.data
	record missing -- /no/such/program
	record crash -- sh -c 'kill -SEGV $$'
	interrupt int INT -a
	interrupt term TERM -- sh -c 'workload 5; : >ready; exec sleep 100'
	interrupt killed KILL -a
	mkdir small
	mount -t tmpfs -o size=128k none small
	try full perfaux record -N -c 250007 -o small/full.data -- sh -c 'workload 20; echo done'
	cp small/full.data .
	umount small
}

limits()
{
	through=nobody record user -- workload 20 threads
	through=without_locked_memory record tight -- workload 30 threads
	through=without_locked_memory consult memory -m 1024
	through=nobody consult paranoid-cpus -a
	through=nobody consult paranoid-kernel --kcore
	through=nobody consult foreign -p 1
	sysctl -qw kernel.perf_event_paranoid=3
	through=nobody consult paranoid
	sysctl -qw kernel.perf_event_paranoid=2
	record lossy -c 50021 -m 4 -- workload 10 threads
	sysctl -qw kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate=1000
	record throttled -c 250007 -- workload 20
}

patched()
{
	drivers
	targets
	modes
	endings
	try example nobody self_profile
	limits
}

stock()
{
	consult unpatched
	consult insisting --aux-sample=8192
	through=nobody record fallback -- workload 30 threads
	record fallback-system -c 250007 -a -- workload 5 threads
	record hasty -c 1009 -- workload 2
	try example nobody self_profile

	# The limit drops once the period has been chosen.
	echo 'now a throttle' >/dev/kmsg
	record stuck -- sh -c 'workload 5
		sysctl -qw kernel.perf_event_max_sample_rate=1000
		workload 20'
}

kpti()
{
	consult kpti
}

# At EL2, where CPU 1 has no TRBE.
uneven()
{
	consult uneven-cpu -C 1
	record uneven-threads -c 250007 -- workload 5 threads
	record uneven-paused -c 250007 --mode pause-resume -- workload 5 threads
}

through=
chmod 777 .
mkfifo ready go
"$1"
rm ready go
