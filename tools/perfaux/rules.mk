# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

$(O)/tools/perfaux/report/flamegraph.o: tools/perfaux/report/flamegraph.html

# `make cli` compares with Debian's perf; this, byte for byte, with perf 7.3.
SLOW_SUITES += script-stock
script-stock: $(O)/perfaux
	$(call need,perf)
	$(Q)tools/perf/build stock >/dev/null
	$(RUN_TESTS) "tools/tests/cli/script.sh $$(tools/perf/build stock)/perf"

BENCHES += bench-script
bench-script: $(O)/perfaux
	$(Q)tools/bench/script
