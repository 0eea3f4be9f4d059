# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_AUXS) += auxs.o
auxs-y := gate.o window.o sequencer.o
auxs-$(CONFIG_PERF_EVENTS) += pmu.o

obj-$(CONFIG_AUXS_REF_PMU) += auxs_ref.o
auxs_ref-y := ref_pmu.o

obj-y += tests/
